package tickets

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/llm-kit-go/llm-kit/ports/dispatch"
)

// adopt makes placed runs that are no one's this node's, if they are within its means.
// It takes no more than it can start, since they then stay, and other nodes may be idle.
func (k *desk) adopt(ctx context.Context, _ bool) error {
	var room int
	if err := k.pool.QueryRow(ctx, `SELECT $2 - count(*) FROM (SELECT FROM orders WHERE sent > done AND lane = $1 LIMIT $2) own`,
		k.ownLane(), k.node.Runs).Scan(&room); err != nil || room == 0 {
		return err
	}
	rows, _ := k.pool.Query(ctx, `SELECT run, (SELECT id FROM runs WHERE no = run) FROM orders
		WHERE sent > done AND lane = $1 AND ticket IS NULL AND run > $2 ORDER BY ticket, run LIMIT $3`, homelessLane, k.considered, dispatch.LookAtOnce)
	runs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		No int64
		ID string
	}])
	for _, run := range runs {
		if room == 0 {
			return nil
		}
		if k.considered = run.No; !k.node.Able(ctx, run.ID) {
			continue
		}
		adopted, err := k.pool.Exec(ctx, `UPDATE orders SET node = $2 WHERE run = $1 AND placed AND node IS NULL`, run.No, k.node.Name)
		if err != nil {
			return err
		}
		room -= int(adopted.RowsAffected())
	}
	if len(runs) < dispatch.LookAtOnce {
		k.considered = 0
	}
	return err
}
