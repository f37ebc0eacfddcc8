package lifecycle

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
)

// minPackedBytes keeps a small definition readable in state, and costs its plans nothing.
const minPackedBytes = 16 << 10

// packedText is a definition in private state: a JSON string, or {"gzip": base64} if it is large.
type packedText string

type packed struct {
	Gzip []byte `json:"gzip"`
}

func (t packedText) MarshalJSON() ([]byte, error) {
	if len(t) < minPackedBytes {
		return json.Marshal(string(t))
	}
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := io.WriteString(writer, string(t))
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(packed{buffer.Bytes()})
}

func (t *packedText) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, (*string)(t))
	}
	var saved packed
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(saved.Gzip))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(reader)
	*t = packedText(text)
	return err
}
