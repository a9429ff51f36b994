package operations

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"paddock/internal/dev"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

var services = []string{dev.API, dev.Worker, dev.Indexer}

type composeService struct {
	Command     []string
	Environment map[string]string
	Secrets     []struct{ Source string }
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

// composeProject follows the documented steps in a copy of deploy/, and gives what Compose makes of it.
// The settings are added to .env.
func composeProject(t *testing.T, settings ...string) (dir string, project map[string]composeService) {
	compose, root := testenv.Need(t, "docker-compose"), t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(inRepository(t, "deploy"))))
	dir = filepath.Join(root, "compose")
	require.NoError(t, errors.Join(os.RemoveAll(filepath.Join(dir, ".env")), os.RemoveAll(filepath.Join(dir, "secrets"))))
	succeed(t, dir, []string{"A4_RPC_URL=http://127.0.0.1:8899/?key=$x", "A4_OWNERS=*"}, "./setup.sh")
	envFile := filepath.Join(dir, ".env")
	writeFile(t, envFile, readFile(t, envFile)+strings.Join(settings, "\n"))
	var config struct{ Services map[string]composeService }
	require.NoError(t, json.Unmarshal([]byte(succeed(t, dir, nil, compose, "config", "--format=json")), &config))
	return dir, config.Services
}

func TestCompose_Config_IsCompleteAndClosed(t *testing.T) {
	t.Parallel()
	dir, project := composeProject(t)
	require.Len(t, project, 7)
	assert.Contains(t, strings.Join(project["redis"].Command, " "), "--maxmemory-policy noeviction --appendonly yes")
	for name, service := range project {
		assert.Equal(t, name == dev.Worker, len(service.Secrets) > 0, "%s and the master key", name)
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
		}
		for _, volume := range service.Volumes {
			if volume.Type == "bind" {
				assert.DirExists(t, volume.Source)
			}
		}
	}
	var help string
	for _, name := range services {
		help += helpOf(t, name)
	}
	for _, name := range services {
		for variable := range project[name].Environment {
			if strings.HasPrefix(variable, "A4_") {
				assert.Contains(t, help, "["+variable+"]", name)
			}
		}
	}

	key := filepath.Join(dir, "secrets", "master.key")
	before := readFile(t, key) + readFile(t, filepath.Join(dir, ".env"))
	succeed(t, dir, nil, "./setup.sh")
	assert.Equal(t, before, readFile(t, key)+readFile(t, filepath.Join(dir, ".env")), "a second run replaces nothing")
	_, output := runToExit(t, nil, "a4", "doctor", "--master-key-file", key)
	assert.Regexp(t, `ok +master key`, output)
}

// The settings come from each service's help, as does the documented table, so a new one is checked unasked.
func TestCompose_Config_PassesEverySetting(t *testing.T) {
	t.Parallel()
	fixed := []string{"A4_DATABASE_URL", "A4_REDIS_URL", "A4_MASTER_KEY_FILE"}
	variables, settings := map[string][]string{}, []string{}
	for _, name := range services {
		variables[name] = append(regexp.MustCompile(`\b(A4|VAULT)_\w+`).FindAllString(helpOf(t, name), -1), "A4_RPC_URL_FILE", "A4_WS_URL_FILE")
		require.Greater(t, len(variables[name]), 15)
		for _, variable := range variables[name] {
			settings = append(settings, variable+"='$"+variable+"'")
		}
	}
	_, project := composeProject(t, settings...)
	for _, name := range services {
		passed := project[name].Environment
		for _, variable := range variables[name] {
			if slices.Contains(fixed, variable) {
				assert.NotEmpty(t, passed[variable], "%s of %s", variable, name)
			} else {
				// Compose prints a dollar sign doubled.
				assert.Equal(t, "$$"+variable, passed[variable], "%s of %s", variable, name)
			}
		}
		assert.Equal(t, name == dev.Worker, passed["VAULT_TOKEN"] != "", "%s and Vault's token", name)
		assert.Empty(t, passed["GRAFANA_PASSWORD"], name)
	}
}

func TestKustomize_Build_HasProbesLimitsBudgetsAndTheKeyInWorkersAlone(t *testing.T) {
	t.Parallel()
	built := yaml.NewDecoder(strings.NewReader(succeed(t, inRepository(t, "deploy/kubernetes"), nil, testenv.Need(t, "kustomize"), "build")))
	manifests := map[string]string{}
	for {
		var document map[string]any
		err := built.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		text, err := json.Marshal(document)
		require.NoError(t, err)
		manifests[document["kind"].(string)+"/"+document["metadata"].(map[string]any)["name"].(string)] = string(text)
	}
	for _, name := range services {
		deployment := manifests["Deployment/paddock-"+name]
		selects := `"selector":{"matchLabels":{"app.kubernetes.io/component":"` + name + `","app.kubernetes.io/name":"paddock"}}`
		for _, part := range []string{
			`"command":["` + name + `"]`, selects, `"limits":{"cpu"`, `"runAsNonRoot":true`, `{"containerPort":9100,"name":"metrics"}`,
			`"livenessProbe":{"httpGet":{"path":"/healthz","port":"metrics"}`, `"readinessProbe":{"httpGet":{"path":"/readyz","port":"metrics"}`,
		} {
			assert.Contains(t, deployment, part)
		}
		assert.Contains(t, manifests["PodDisruptionBudget/paddock-"+name], selects)
		assert.Equal(t, name == dev.Worker, strings.Contains(deployment, "master"), "%s and the master key", name)
	}
	assert.Contains(t, readFile(t, inRepository(t, "deploy/Dockerfile")), "A4_LISTEN=:8080 A4_METRICS_LISTEN=:9100")
}

func TestKustomize_Build_TheDocumentedOverlay(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(root, "kubernetes"), os.DirFS(inRepository(t, "deploy/kubernetes"))))
	require.NoError(t, os.Mkdir(filepath.Join(root, "production"), 0o700))
	writeFile(t, filepath.Join(root, "production", "kustomization.yaml"), documented(t, "resources:"))
	built := succeed(t, root, nil, testenv.Need(t, "kustomize"), "build", "production")
	assert.Equal(t, len(services), strings.Count(built, "image: YOUR_REGISTRY/paddock:v1"))
	assert.Contains(t, built, "A4_OWNERS: YOUR_WALLET_ADDRESS")
}

// buildImage runs the Dockerfile's build command on the files that .dockerignore lets in, and gives the binaries' folder.
func buildImage(t *testing.T) string {
	dockerfile, root := readFile(t, inRepository(t, "deploy/Dockerfile")), testenv.Root(t)
	require.Regexp(t, `(?m)^USER [1-9]\d*:`, dockerfile)
	build := regexp.MustCompile(`(?m)^RUN (.*go build.*)$`).FindStringSubmatch(dockerfile)
	require.NotNil(t, build)

	source := t.TempDir()
	for _, allowed := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllStringSubmatch(readFile(t, filepath.Join(root, ".dockerignore")), -1) {
		succeed(t, root, nil, "cp", "-R", allowed[1], source)
	}
	succeed(t, source, []string{"VERSION=v0.0.0-image"}, "sh", "-c", build[1])
	return filepath.Join(source, "bin")
}

// imageRunsTheStack puts the image's binaries, with Compose's commands and variables, in the place of the stack's.
// Only addresses and paths differ from Compose's.
func imageRunsTheStack(t *testing.T, stack *dev.Stack, box *teststack.Sandbox) {
	_, project := composeProject(t)
	bin := buildImage(t)
	local := map[string]string{
		"A4_DATABASE_URL": stack.DatabaseURL, "A4_REDIS_URL": stack.RedisURL, "A4_RPC_URL": stack.RPCURL, "A4_MASTER_KEY_FILE": stack.MasterKeyFile,
	}
	for _, replaced := range stack.Services() {
		require.NoError(t, replaced.Stop())
		service := project[replaced.Name()]
		env := []string{"A4_LISTEN=" + strings.TrimPrefix(stack.APIURL, "http://"), "A4_METRICS_LISTEN=" + strings.TrimPrefix(replaced.MetricsURL, "http://")}
		for variable, value := range service.Environment {
			if address, ok := local[variable]; ok {
				value = address
			}
			env = append(env, variable+"="+value)
		}
		binary := filepath.Join(bin, service.Command[0])
		assert.Contains(t, succeed(t, bin, nil, binary, "--version"), "v0.0.0-image")
		startServer(t, answersOK(replaced.MetricsURL+"/readyz"), env, binary, service.Command[1:]...)
	}
	box.Land(t, withdrawal)
}
