# The page searches the checkout.
git() { [[ $1 == grep ]] && command git -C "$CHECKOUT" grep --no-index --exclude-standard "${@:2}"; }
