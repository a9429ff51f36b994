package dev

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Info is the content of dev.json, which exists while a stack is ready. Where a service has
// several processes, it names the first.
type Info struct {
	APIURL      string            `json:"apiUrl"`
	RPCURL      string            `json:"rpcUrl"`
	DatabaseURL string            `json:"databaseUrl"`
	RedisURL    string            `json:"redisUrl"`
	MetricsURLs map[string]string `json:"metricsUrls"`
	Pids        map[string]int    `json:"pids"`

	OwnerKeypair  string `json:"ownerKeypair"`
	OwnerAddress  string `json:"ownerAddress"`
	MasterKeyFile string `json:"masterKeyFile"`
	Demo
}

// ReadInfo reads the dev.json of the stack that runs on dir.
func ReadInfo(dir string) (Info, error) {
	var info Info
	content, err := os.ReadFile(filepath.Join(dir, InfoFile))
	if err != nil {
		return info, err
	}
	return info, json.Unmarshal(content, &info)
}

// Environ returns the NAME=value settings that the env file exports.
func (i Info) Environ() []string {
	var environ []string
	for _, variable := range i.variables() {
		environ = append(environ, variable.name+"="+variable.value)
	}
	return environ
}

type variable struct{ name, value string }

// variables leaves out A4_SANDBOX, which would override the choice made with `a4 sandbox use`.
func (i Info) variables() []variable {
	return []variable{
		{"A4_API_URL", i.APIURL},
		{"A4_API_KEY", i.AgentKey},
		{"A4_OWNER_KEYPAIR", i.OwnerKeypair},
		{"A4_RPC_URL", i.RPCURL},
		{"A4_DATABASE_URL", i.DatabaseURL},
		{"A4_REDIS_URL", i.RedisURL},
		{"A4_MASTER_KEY_FILE", i.MasterKeyFile},
		{"DEMO_MINT", i.DemoMint},
		{"DEMO_POOL_MINT", i.DemoPoolMint},
	}
}

func (i Info) shellExports() []byte {
	var script []byte
	for _, variable := range i.variables() {
		script = fmt.Appendf(script, "export %s=%s\n", variable.name, shellWord(variable.value))
	}
	return script
}
