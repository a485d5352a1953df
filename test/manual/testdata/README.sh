mkdir apps && cp -r "$CHECKOUT/apps/examples" apps/
