// Package pipeline asks a model about every row of a table, under a spend cap,
// and pays only for what has changed since the last time.
//
// A run reads its input three times, a page of rows at a time. It surveys what
// is due, so that a fault is found before any spend. It works on the rows that
// need it, in any order, and each answer is stored under a digest of all that
// shaped it. Then it publishes: it joins the stored answers and a person's edits
// to the rows, and replaces the output. Only the middle part calls a model, and
// it needs nothing but rows and the store.
package pipeline

// The words that the code uses, each with the file that defines it:
//
//	question   one step of one row (question.go)
//	note       what the store holds about a question: its answer, or how it failed (note.go)
//	sweep      one walk over the input that works on each row that is due (work.go)
//	seat       one of the places that the concurrency allows (work.go)
//	flight     the rows that wait on one identical request (flights.go)
//	edition    a stored copy of the output, by which a person's edits are found (edition.go)
//	leaf       a few rows of an edition, stored under one key (edition.go)
//	ledger     the pipeline's latest run and editions (edition.go)
//	roll       the notes that a run used, by which the others can be deleted (roll.go)
//	bulletin   a run's progress, for readers who lack its input (bulletin.go)
//
// With a provider's batch API:
//
//	depot      what fills batches and takes in their results (batch.go)
//	tray       a batch that is being filled (batch.go)
//	ticket     the stored record of a batch that was sent (ticket.go)
//
// With workers:
//
//	brief      all that a worker needs beside the rows (submit.go)
//	volume     a table that is kept in the store (volume.go)
//	chunk      rows that the leading worker hands to another (farm.go)
//	gear       the tools and validators, which each worker reads from its own file (placed.go)
//	placed     said of a run that only some machines can work on (placed.go)
