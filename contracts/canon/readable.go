package canon

import (
	"bytes"
	"encoding/json"
)

// AppendReadable appends v as JSON that is not canonical, for where a person or a
// model may read it. It differs from [json.Marshal] only in leaving <, > and & as
// they are, so that compact raw JSON comes back byte for byte.
func AppendReadable(dst []byte, v any) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-len("\n")], nil
}
