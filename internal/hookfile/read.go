package hookfile

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"winddown.dev/winddown/state"
)

// MaxSize is the most that a folder of hooks may hold, in bytes. It is what a
// ConfigMap can.
const MaxSize = 1 << 20

// ReadDir reads a folder of hooks that is to be stored in a ConfigMap. It leaves
// out hidden files and editors' backups.
func ReadDir(dir string) (state.HookFiles, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the folder of hooks")
	}
	files, size := state.HookFiles{}, 0
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, name))
		switch {
		case err != nil:
			return nil, errors.Annotatef(err, "cannot read %q", name)
		case !info.Mode().IsRegular():
			return nil, errors.Errorf("%q is not a plain file: keep the hooks and their helpers side by side in one folder", name)
		case len(validation.IsConfigMapKey(name)) > 0:
			return nil, errors.Errorf("%q cannot be stored: name it with only letters, digits, dots, dashes and underscores", name)
		}
		if files[name], err = Head(filepath.Join(dir, name), MaxSize); err != nil {
			return nil, errors.Annotatef(err, "cannot read %q", name)
		}
		if size += len(name) + len(files[name]); size > MaxSize {
			return nil, errors.Errorf("%q takes the hooks past 1 MiB, which is all that a ConfigMap holds: build them into an image, and use --hooks-path", name)
		}
	}
	if len(files) == 0 {
		return nil, errors.Errorf(`%q holds no hooks: put the decommission steps in a script named "remove"`, dir)
	}
	return files, nil
}

// Head returns a file's first bytes, up to the limit.
func Head(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
