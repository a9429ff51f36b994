package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const (
	superuser    = "paddock"
	dataFolder   = "data"
	passwordFile = "password"
)

// A cluster is a folder with a data directory and its password, and the means to run programs on it.
type cluster struct {
	dir          string
	handle       *os.File
	installation Installation
	account      *syscall.Credential // nil unless we are root, as whom Postgres will not run
}

func openCluster(dir string) (*cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &cluster{dir: dir}
	if c.installation, err = locateFor(filepath.Join(dir, dataFolder)); err != nil {
		return nil, err
	}
	if c.account, err = unprivilegedAccount(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if c.account != nil {
		if err := os.Chmod(dir, 0o711); err != nil { //nolint:gosec // the account must pass through; the files are private
			return nil, err
		}
	}
	c.handle, err = os.Open(dir)
	return c, err
}

func unprivilegedAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS gives nobody the id -2, which is meant to wrap.
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		if uidErr == nil && gidErr == nil {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New("PostgreSQL does not run as root, and this machine has no user postgres or nobody to run it as")
}

// pathFor names a file of the cluster for its programs. Their account may be barred from a folder
// above ours, such as /root, so on Linux they come in through a descriptor that they inherit.
func (c *cluster) pathFor(name string) string {
	if c.account != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/3/" + name
	}
	return filepath.Join(c.dir, name)
}

func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.installation.Dir, program), args...)
	cmd.Dir = "/"
	// The user's PG* variables are meant for another server. On macOS it needs a valid LC_ALL.
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{c.handle}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.account}
	return cmd
}

func (c *cluster) exists() bool {
	_, err := os.Stat(filepath.Join(c.dir, dataFolder, "PG_VERSION"))
	return err == nil
}

// initialise runs initdb beside the data directory and renames the result, so that an interrupted
// run leaves nothing half made.
func (c *cluster) initialise(ctx context.Context) error {
	const staging = dataFolder + ".new"
	if err := os.RemoveAll(filepath.Join(c.dir, staging)); err != nil {
		return err
	}
	err := errors.Join(
		os.Mkdir(filepath.Join(c.dir, staging), 0o700),
		os.WriteFile(filepath.Join(c.dir, passwordFile), []byte(rand.Text()+"\n"), 0o600),
		c.handOver(staging),
		c.handOver(passwordFile),
	)
	if err != nil {
		return err
	}
	output, err := c.command(ctx, "initdb", "--pgdata", c.pathFor(staging), "--pwfile", c.pathFor(passwordFile),
		"--username", superuser, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb in %s: %w\n%s", c.dir, err, output)
	}
	return os.Rename(filepath.Join(c.dir, staging), filepath.Join(c.dir, dataFolder))
}

// copyTemplate fills the cluster from one that is made once for this user, which is much quicker
// than initdb. The copies share the template's password.
func (c *cluster) copyTemplate(ctx context.Context) error {
	template, err := ensureTemplate(ctx, c.installation)
	if err != nil {
		return err
	}
	if err := os.CopyFS(c.dir, os.DirFS(template)); err != nil {
		return err
	}
	return errors.Join(
		os.Chmod(filepath.Join(c.dir, dataFolder), 0o700), //nolint:gosec // a folder
		os.Chmod(filepath.Join(c.dir, passwordFile), 0o600),
		c.handOver(dataFolder),
	)
}

func ensureTemplate(ctx context.Context, installation Installation) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "paddock")
	template := filepath.Join(cache, "postgres-"+installation.Major)
	if _, err := os.Stat(template); err == nil {
		return template, nil
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cache, "postgres-new-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	c, err := openCluster(staging)
	if err != nil {
		return "", err
	}
	defer c.handle.Close()
	if err := c.initialise(ctx); err != nil {
		return "", err
	}
	// If another process got there first, its template serves as well.
	if err := os.Rename(staging, template); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return template, nil
}

// handOver gives a file or tree to the account that Postgres runs as.
func (c *cluster) handOver(name string) error {
	if c.account == nil {
		return nil
	}
	return filepath.WalkDir(filepath.Join(c.dir, name), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(c.account.Uid), int(c.account.Gid))
	})
}

func (c *cluster) password() (string, error) {
	password, err := os.ReadFile(filepath.Join(c.dir, passwordFile))
	return strings.TrimSpace(string(password)), err
}

// ready reads the state that the server with this pid keeps in its lock file, as pg_ctl does.
func (c *cluster) ready(_ context.Context, pid int) error {
	const pidLine, stateLine = 0, 7
	lock, err := os.ReadFile(filepath.Join(c.dir, dataFolder, "postmaster.pid"))
	if err != nil {
		return err
	}
	lines := strings.Split(string(lock), "\n")
	if len(lines) <= stateLine || lines[pidLine] != strconv.Itoa(pid) || strings.TrimSpace(lines[stateLine]) != "ready" {
		return errors.New("it accepts no connections yet")
	}
	return nil
}
