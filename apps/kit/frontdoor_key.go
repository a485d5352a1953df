package kit

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/tablefile/textfile"
	"github.com/llm-kit-go/llm-kit/domain/gateway"
)

// FrontDoorKeyVariable sets the front door's first key.
const FrontDoorKeyVariable = "LLM_KIT_FRONTDOOR_KEY"

// FrontDoorKeyFile holds the first key where the variable does not.
var FrontDoorKeyFile = UserFile{"frontdoor.key", "LLM_KIT_FRONTDOOR_KEY_FILE"}

// FrontDoorKey returns the front door's first key. If there is none, it makes one and stores it privately.
func FrontDoorKey(env Env) (key Key, err error) {
	if key = (Key{env.Get(FrontDoorKeyVariable), "env:" + FrontDoorKeyVariable}); key.Value == "" {
		key.Source = env.Path(FrontDoorKeyFile)
		key.Value, err = readOrMakeKey(key.Source)
	}
	if key.Value = strings.TrimSpace(key.Value); err == nil && key.Value == "" {
		err = errors.New("it is blank")
	}
	if err != nil {
		return Key{}, fmt.Errorf("the front door's first key (%s): %w", key.Source, err)
	}
	return key, nil
}

func readOrMakeKey(path string) (secret string, err error) {
	if path == "" {
		return "", errNoHome
	}
	if data, err := textfile.ReadFile(path, maxKeyFile); !errors.Is(err, fs.ErrNotExist) {
		return string(data), err
	}
	err = updatePrivate(path, func() ([]byte, error) {
		data, err := textfile.ReadFile(path, maxKeyFile) // Another start may have been quicker.
		if errors.Is(err, fs.ErrNotExist) {
			data, err = []byte(gateway.NewSecret()+"\n"), nil
		}
		secret = string(data)
		return data, err
	})
	return secret, err
}
