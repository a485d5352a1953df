// Command dbos runs workflows of 1 KB steps on DBOS, and prints the seconds that they
// took. Its arguments are a SQLite file or a PostgreSQL URL, the runs and the steps in each.
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"modernc.org/sqlite"
)

func main() {
	runs, err1 := strconv.Atoi(os.Args[2])
	steps, err2 := strconv.Atoi(os.Args[3])
	if err := errors.Join(err1, err2); err != nil {
		log.Fatal(err)
	}
	took, err := measure(os.Args[1], runs, steps)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(took.Seconds())
}

func workflow(ctx dbos.Context, steps int) (int, error) {
	result := strings.Repeat("x", 1024)
	for range steps {
		if _, err := dbos.RunAsStep(ctx, func(context.Context) (string, error) { return result, nil }); err != nil {
			return 0, err
		}
	}
	return steps, nil
}

func configure(path string) (dbos.Config, error) {
	config := dbos.Config{AppName: "bench", Logger: slog.New(slog.DiscardHandler)}
	if strings.HasPrefix(path, "postgres://") {
		config.DatabaseURL = path
		return config, nil
	}
	// These are DBOS's own settings, but with llm-kit's durability and kind of sync.
	_, _ = sqlite.Fdatasync(true)
	db, err := sql.Open("sqlite", path+"?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return config, err
	}
	db.SetMaxOpenConns(8)
	db.SetMaxIdleConns(8)
	config.SQLiteSystemDB = db
	return config, nil
}

func measure(path string, runs, steps int) (time.Duration, error) {
	config, err := configure(path)
	if err != nil {
		return 0, err
	}
	ctx, err := dbos.NewContext(context.Background(), config)
	if err != nil {
		return 0, err
	}
	dbos.RegisterWorkflow(ctx, workflow)
	if err := dbos.Launch(ctx); err != nil {
		return 0, err
	}

	start, ended := time.Now(), make(chan error)
	for range runs {
		go func() {
			handle, err := dbos.RunWorkflow(ctx, workflow, steps)
			if err == nil {
				_, err = handle.GetResult()
			}
			ended <- err
		}()
	}
	for range runs {
		err = errors.Join(err, <-ended)
	}
	return time.Since(start), errors.Join(err, dbos.Shutdown(ctx, time.Second))
}
