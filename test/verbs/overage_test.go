package verbs_test

import "testing"

func TestACapStopsAnAgentThatGoesIntoPaidOverage(t *testing.T) {
	p := newUser(t)
	install(t, p, "claude", `case "$*" in *"auth status") echo '{"authMethod":"claude.ai","apiProvider":"firstParty","subscriptionType":"max"}'; exit;; esac
cat > /dev/null
echo '{"type":"rate_limit_event","rate_limit_info":{"isUsingOverage":true}}'
echo '{"type":"result","subtype":"success","result":"Done.","stop_reason":"end_turn","modelUsage":{"m":{"inputTokens":9,"outputTokens":9}}}'`)
	p.Write("jobs.yaml", "quota_wait: none\njobs: [{id: j, prompt: Go., models: [sonnet], directory: ., contract: /bin/sh -c true}]")
	p.Run("jobs", "run", "jobs.yaml", "--run-id", "r").Exits(4, "paid extra usage")
	p.Run("models", "clear-halt", "sonnet").Exits(0)
	p.Run("jobs", "resume", "r", "--budget", "none").Exits(0)
}
