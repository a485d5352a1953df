package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 1024; }
http {
  access_log off; client_max_body_size 32m; client_body_buffer_size 1m; keepalive_requests 1000000;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream model { server %s; keepalive 64; keepalive_requests 1000000; }
  server {
    listen 127.0.0.1:%s;
    location / { proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
  }
}
`

const liteLLMConfig = `model_list: [{model_name: %s, litellm_params: {model: openai/%[1]s, api_base: %s/v1, api_key: %s}}]
general_settings: {master_key: sk-%[3]s}
`

// startPeers starts the gateways that are services, on one core. They end with ctx.
func startPeers(ctx context.Context, r *rig, upstream, core string) (peers []*contender, err error) {
	pinned := func(variable string, args ...string) *exec.Cmd {
		return r.command(ctx, "taskset", append([]string{"-c", core, os.Getenv("LLM_KIT_TEST_" + variable)}, args...)...)
	}
	for _, p := range []struct {
		contender
		build func(port string) *exec.Cmd
	}{
		{contender{Name: "nginx 1.22, which parses nothing", Targets: map[string]float64{"small": 1 / 2.5, "large": 1 / 5.5}}, func(port string) *exec.Cmd {
			err = errors.Join(err, r.write("nginx.conf", fmt.Sprintf(nginxConfig, strings.TrimPrefix(upstream, "http://"), port)))
			return pinned("NGINX", "-p", r.dir, "-c", "nginx.conf", "-e", "stderr")
		}},
		{contender{Name: "Portkey 1.15.2", Header: map[string]string{"X-Portkey-Provider": "openai", "X-Portkey-Custom-Host": upstream + "/v1"}}, func(port string) *exec.Cmd {
			return pinned("NODE", os.Getenv("LLM_KIT_TEST_PORTKEY"), "--headless", "--port="+port)
		}},
		{contender{Name: "LiteLLM 1.82.6", Header: map[string]string{"Authorization": "Bearer sk-" + benchKey}}, func(port string) *exec.Cmd {
			err = errors.Join(err, r.write("litellm.yaml", fmt.Sprintf(liteLLMConfig, benchModel, upstream, benchKey)))
			cmd := pinned("LITELLM", "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port, "--telemetry", "False")
			cmd.Env = append(cmd.Env, "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOCAL_BLOG_POSTS=True")
			return cmd
		}},
	} {
		d, failure := startDaemon(ctx, p.build)
		if err = errors.Join(err, failure); err != nil {
			return nil, err
		}
		p.URL, p.PID = d.root+"/v1/chat/completions", d.cmd.Process.Pid
		peers = append(peers, &p.contender)
	}
	return peers, nil
}

// awaitPeers returns gateways that the user starts, if LLM_KIT_TEST_GATEWAYS names a
// file. It waits for that file to hold them, as a JSON array of [contender].
func awaitPeers(upstream, core string) (peers []*contender, err error) {
	path := os.Getenv("LLM_KIT_TEST_GATEWAYS")
	if path == "" {
		return nil, nil
	}
	fmt.Fprintf(os.Stderr, "waiting for %s: start gateways in the namespaces of pid %d on core %s with upstream %s\n", path, os.Getpid(), core, upstream)
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &peers)
		}
		if err == nil || time.Now().After(deadline) {
			return peers, err
		}
	}
}
