llm-kit() {
  command llm-kit "$@" >studio.log 2>&1 &
  until grep -qs http:// studio.log; do kill -0 $! && sleep 0.05; done
}
