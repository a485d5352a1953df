package spool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/llm-kit-go/llm-kit/ports/meter"
)

// An entry is a stored format: the length and checksum of its body, and then the
// body, which has the numbers and then the texts of [record.fields].
const headSize = 8

// record is a request, with what has no plain form in one.
type record struct {
	meter.Request
	seq, at, status int64
}

func (r *record) fields() ([11]*int64, [4]*string) {
	u := &r.Usage
	return [...]*int64{
			&r.seq, &r.at, &r.status, (*int64)(&r.Latency), (*int64)(&r.Spent), (*int64)(&r.Held),
			&u.Input, &u.CacheRead, &u.CacheWrite, &u.Output, &u.Reasoning,
		},
		[...]*string{&r.Key, &r.Group, &r.Model, (*string)(&r.Failure)}
}

// appendEntry needs an empty buffer.
func appendEntry(entry []byte, seq int64, request *meter.Request) []byte {
	r := record{*request, seq, request.At.UnixMicro(), int64(request.Status)}
	numbers, texts := r.fields()
	entry = append(entry, make([]byte, headSize)...)
	for _, n := range numbers {
		entry = binary.AppendVarint(entry, *n)
	}
	for _, text := range texts {
		entry = append(append(entry, *text...), 0) // A store takes no NUL in a text.
	}
	body := entry[headSize:]
	binary.LittleEndian.PutUint32(entry, uint32(len(body))) //nolint:gosec // The texts are names, and short.
	binary.LittleEndian.PutUint32(entry[4:], crc32.ChecksumIEEE(body))
	return entry
}

// readBatch reads up to an entry that is torn, or left over from an earlier batch.
func readBatch(writer string, data []byte) meter.Batch {
	batch := meter.Batch{Writer: writer}
	for len(data) > headSize {
		end := headSize + int64(binary.LittleEndian.Uint32(data))
		if end > int64(len(data)) || crc32.ChecksumIEEE(data[headSize:end]) != binary.LittleEndian.Uint32(data[4:]) {
			break
		}
		r, ok := readRecord(data[headSize:end])
		if !ok || batch.Seq != 0 && r.seq != batch.Seq {
			break
		}
		batch.Seq, batch.Requests, data = r.seq, append(batch.Requests, r.Request), data[end:]
	}
	return batch
}

func readRecord(body []byte) (r record, ok bool) {
	numbers, texts := r.fields()
	for _, n := range numbers {
		var size int
		if *n, size = binary.Varint(body); size <= 0 {
			return r, false
		}
		body = body[size:]
	}
	for _, text := range texts {
		var field []byte
		if field, body, ok = bytes.Cut(body, []byte{0}); !ok {
			return r, false
		}
		*text = string(field)
	}
	r.At, r.Status = time.UnixMicro(r.at).UTC(), int(r.status)
	return r, true
}
