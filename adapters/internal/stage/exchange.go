package stage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/llm-kit-go/llm-kit/adapters/internal/owner"
	"github.com/llm-kit-go/llm-kit/adapters/internal/wipe"
	"github.com/llm-kit-go/llm-kit/ports/sandbox"
)

// exchange is a new directory for one command's files, so that nothing which an
// earlier command left can pass for its answer. Commands can write in it, and
// so it is used only through a Root.
type exchange struct {
	root  *os.Root // On Place.Exchange.
	name  string   // Of the directory in it.
	seen  string   // Its path for commands.
	owner owner.ID
}

func newExchange(place Place, seen string) (*exchange, error) {
	root, err := os.OpenRoot(place.Exchange)
	if err != nil {
		return nil, err
	}
	e := &exchange{root: root, name: rand.Text(), owner: place.Owner}
	e.seen = seen + "/" + e.name
	if err := errors.Join(root.Mkdir(e.name, 0o700), e.owner.Give(root.Lchown, e.name)); err != nil {
		e.close()
		return nil, err
	}
	return e, nil
}

// prepare writes the command's files, and tells it where they are.
func (e *exchange) prepare(cmd sandbox.Command) (call Call, err error) {
	call.Command, call.Env = cmd, slices.Clone(cmd.Env)
	for variable, content := range cmd.Give {
		err = errors.Join(err, e.write(variable, content))
		call.Env = append(call.Env, variable+"="+e.seen+"/"+variable)
	}
	for _, variable := range cmd.Collect {
		call.Env = append(call.Env, variable+"="+e.seen+"/"+variable)
	}
	if len(cmd.Stdin) > 0 {
		const name = "standard-input" // No variable has this name.
		err = errors.Join(err, e.write(name, cmd.Stdin))
		call.StdinFile = e.seen + "/" + name
	}
	return call, err
}

func (e *exchange) write(name string, content []byte) error {
	name = filepath.Join(e.name, name)
	return errors.Join(e.root.WriteFile(name, content, 0o600), e.owner.Give(e.root.Lchown, name))
}

func (e *exchange) collect(variables []string) map[string]sandbox.File {
	files := map[string]sandbox.File{}
	for _, variable := range variables {
		content, err := e.read(filepath.Join(e.name, variable))
		if err == nil {
			files[variable] = sandbox.File{Content: content}
		} else if !errors.Is(err, fs.ErrNotExist) {
			files[variable] = sandbox.File{Problem: err.Error()}
		}
	}
	return files
}

// read can look before it opens, because the command's processes are gone.
func (e *exchange) read(name string) ([]byte, error) {
	info, err := e.root.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > sandbox.MaxCollected:
		return nil, fmt.Errorf("it is larger than %d bytes", sandbox.MaxCollected)
	}
	return e.root.ReadFile(name)
}

func (e *exchange) close() {
	_ = wipe.Dir(filepath.Join(e.root.Name(), e.name)) // What stays goes with the state directory.
	_ = e.root.Close()
}
