package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// blobsCodec is pgx's codec for bytea[], but makes room for the whole array first.
// pgx grows its buffer element by element, which was half of a busy store's garbage.
type blobsCodec struct{ pgtype.Codec }

func registerBlobs(_ context.Context, conn *pgx.Conn) error {
	known, _ := conn.TypeMap().TypeForOID(pgtype.ByteaArrayOID)
	conn.TypeMap().RegisterType(&pgtype.Type{Name: known.Name, OID: known.OID, Codec: blobsCodec{known.Codec}})
	return nil
}

func (c blobsCodec) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.([][]byte); ok {
		return blobsPlan{c.Codec.PlanEncode(m, oid, format, pgtype.FlatArray[[]byte]{})}
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

type blobsPlan struct{ array pgtype.EncodePlan }

func (p blobsPlan) Encode(value any, buf []byte) ([]byte, error) {
	blobs, _ := value.([][]byte)
	size := 512 // For the header, and the small arguments that follow.
	for _, b := range blobs {
		size += 4 + len(b)
	}
	return p.array.Encode(pgtype.FlatArray[[]byte](blobs), slices.Grow(buf, size))
}

func blobs(texts []string) [][]byte {
	raw := make([][]byte, len(texts))
	for i, text := range texts {
		raw[i] = []byte(text)
	}
	return raw
}
