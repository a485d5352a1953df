# server-everything plays both of the page's servers, with a tool of its own for each of theirs.
user_file model-endpoints.yaml <<<'default: ollama/llama3.2'
mkdir bin
printf '#!/bin/sh\nexec "%s" "%s" stdio\n' "$NODE" "$SERVER" >bin/file-server
chmod +x bin/file-server
PORT=4000 "$NODE" "$SERVER" streamableHttp &
until command curl --silent --output /dev/null http://127.0.0.1:4000; do kill -0 $! && sleep 0.05; done
sed -i -e 's#https://mcp.example.com#http://127.0.0.1:4000#; s/mcp.example.com/127.0.0.1/' -e 's/read_file\|search/echo/; s/close/get-sum/' llm_config.yaml
export TICKETS_TOKEN=dummy-tickets
llm-kit() { command llm-kit "$@" <<<Hello | tee -a ~/said; }
finally() { grep -q mcp__tickets__get-sum ~/said && grep -qx Blue. ~/said; }
