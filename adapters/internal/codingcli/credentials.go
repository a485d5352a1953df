package codingcli

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Where programs usually keep credentials. Each list is separated by commas.
const (
	storesInHome = ".ssh,.gnupg,.password-store,.netrc,_netrc,.authinfo,.authinfo.gpg,.git-credentials,.env," +
		".aws,.azure,.kube,.oci,.boto,.s3cfg,.gsutil,.databrickscfg,.vault-token,.fly,.wrangler,.snowflake,.snowsql," +
		".terraformrc,.terraform.d/credentials.tfrc.json,.pulumi/credentials.json,.docker/config.json," +
		".npmrc,.pypirc,.cargo/credentials,.cargo/credentials.toml,.gem/credentials,.composer/auth.json,.m2/settings-security.xml," +
		".pgpass,.my.cnf,.mylogin.cnf,.cache/huggingface/token,.cache/huggingface/stored_tokens,.huggingface/token,.kaggle," +
		".gemini/oauth_creds.json,.gemini/.env,.claude.json," +
		".bash_history,.zsh_history,.python_history,.psql_history,.mysql_history," +
		".mozilla,.thunderbird,.pki,Library/Keychains,Library/Cookies," +
		"Library/Application Support/Google/Chrome,Library/Application Support/Firefox," +
		"AppData/Roaming/gcloud,AppData/Roaming/GitHub CLI,AppData/Roaming/Microsoft/Credentials"
	storesInConfig = "gcloud,gh,hub,glab-cli,git/credentials,doctl,hcloud,rclone,op,sops/age,stripe,netlify,.wrangler," +
		"containers/auth.json,helm/registry,composer/auth.json,pypoetry/auth.toml,github-copilot,cursor/auth.json," +
		"google-chrome,chromium,BraveSoftware,microsoft-edge,mozilla"
	storesInData = "keyrings,kwalletd,gem/credentials,uv/credentials,com.vercel.cli,fish/fish_history,opencode/auth.json"
	// storeVariables move a store elsewhere.
	storeVariables = "AWS_SHARED_CREDENTIALS_FILE,AWS_CONFIG_FILE,AWS_WEB_IDENTITY_TOKEN_FILE,GOOGLE_APPLICATION_CREDENTIALS," +
		"CLOUDSDK_CONFIG,AZURE_CONFIG_DIR,KUBECONFIG,DOCKER_CONFIG,GH_CONFIG_DIR,GNUPGHOME,PASSWORD_STORE_DIR,NETRC,PGPASSFILE,HF_TOKEN_PATH"
)

// ClaudeDir is where Claude Code keeps its settings and its login.
func (e Env) ClaudeDir() string {
	return cmp.Or(e.Get("CLAUDE_CONFIG_DIR"), filepath.Join(e.Home(), ".claude"))
}

// CodexDir is where Codex keeps its settings and its login.
func (e Env) CodexDir() string { return cmp.Or(e.Get("CODEX_HOME"), filepath.Join(e.Home(), ".codex")) }

// logins are the files in which the CLIs keep credentials. Each CLI's agent could read the others'.
func (e Env) logins() []string {
	return []string{filepath.Join(e.ClaudeDir(), ".credentials.json"), filepath.Join(e.CodexDir(), "auth.json")}
}

// credentialStores returns where the user's other programs may keep credentials.
func (e Env) credentialStores() (paths []string) {
	home := e.Home()
	add := func(names string, dirs ...string) {
		for name := range strings.SplitSeq(names, ",") {
			for _, dir := range dirs {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	add(storesInHome, home)
	// Not every program heeds these variables.
	add(storesInConfig, filepath.Join(home, ".config"), e.Get("XDG_CONFIG_HOME"))
	add(storesInData, filepath.Join(home, ".local", "share"), e.Get("XDG_DATA_HOME"))
	for name := range strings.SplitSeq(storeVariables, ",") {
		paths = append(paths, filepath.SplitList(e.Get(name))...)
	}
	return paths
}
