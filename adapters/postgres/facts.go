package postgres

import (
	"time"

	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/ports/store"
)

// factsRow is the SQL for a value of the type facts, from the first arguments.
const factsRow = `ROW($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15,
	$16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30)::facts`

// columns holds the facts of a batch as the SQL type facts has them.
type columns struct {
	recordRun, recordPhase            []int32
	recordUnit, recordKey, recordBody [][]byte

	unitRun            []int32
	unitID, unitReason [][]byte
	unitState          []string
	unitAt             []time.Time

	eventRun  []int32
	eventBody [][]byte

	chargeRun               []int32
	chargeUnit, chargeModel [][]byte
	chargeAt                []time.Time
	chargeAmounts           []int64

	askedRun, closedRun                                     []int32
	askedID, askedUnit, askedQuestion, closedID, closedBody [][]byte

	valueKey, valueBody [][]byte

	standingRun    []int32
	standingStatus []string
	standingReason [][]byte
	standingCap    []int64

	// One statement cannot change a row twice, so a later write takes an earlier one's place.
	units  map[unitKey]int
	values map[string]int
}

type unitKey struct {
	run int32
	id  string
}

func newColumns() *columns { return &columns{units: map[unitKey]int{}, values: map[string]int{}} }

// args returns the arguments of [factsRow], and then more.
func (c *columns) args(more ...any) []any {
	return append([]any{
		c.recordRun, c.recordUnit, c.recordKey, c.recordPhase, c.recordBody,
		c.unitRun, c.unitID, c.unitState, c.unitReason, c.unitAt,
		c.eventRun, c.eventBody,
		c.chargeRun, c.chargeUnit, c.chargeModel, c.chargeAt, c.chargeAmounts,
		c.askedRun, c.askedID, c.askedUnit, c.askedQuestion,
		c.closedRun, c.closedID, c.closedBody,
		c.valueKey, c.valueBody,
		c.standingRun, c.standingStatus, c.standingReason, c.standingCap,
	}, more...)
}

// add takes in the facts of the run at this place in the batch's list.
func (c *columns) add(run int32, f *store.Facts) error {
	for _, r := range f.Records {
		c.recordRun, c.recordPhase = append(c.recordRun, run), append(c.recordPhase, int32(r.Phase))
		c.recordUnit, c.recordKey = append(c.recordUnit, []byte(r.Unit)), append(c.recordKey, []byte(r.Key))
		c.recordBody = append(c.recordBody, blob(r.Body))
	}
	for _, u := range f.Units {
		c.addUnit(run, u)
	}
	for _, ch := range f.Charges {
		u := ch.Usage
		c.chargeRun, c.chargeAt = append(c.chargeRun, run), append(c.chargeAt, ch.At)
		c.chargeUnit, c.chargeModel = append(c.chargeUnit, []byte(ch.Unit)), append(c.chargeModel, []byte(ch.Model))
		c.chargeAmounts = append(c.chargeAmounts,
			int64(ch.Reserved), int64(ch.Spent), int64(ch.Held), u.Input, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning)
	}
	for _, i := range f.Interrupts {
		c.askedRun, c.askedID = append(c.askedRun, run), append(c.askedID, []byte(i.ID))
		c.askedUnit, c.askedQuestion = append(c.askedUnit, []byte(i.Unit)), append(c.askedQuestion, blob(i.Question))
	}
	for _, r := range f.Resolutions {
		c.closedRun, c.closedID, c.closedBody = append(c.closedRun, run), append(c.closedID, []byte(r.ID)), append(c.closedBody, blob(r.Body))
	}
	for _, v := range f.Values {
		if at, known := c.values[v.Key]; known {
			c.valueBody[at] = v.Body
			continue
		}
		c.values[v.Key] = len(c.valueKey)
		c.valueKey, c.valueBody = append(c.valueKey, []byte(v.Key)), append(c.valueBody, v.Body)
	}
	if s := f.Standing; s != nil {
		c.standingRun, c.standingStatus = append(c.standingRun, run), append(c.standingStatus, string(s.Status))
		c.standingReason, c.standingCap = append(c.standingReason, []byte(s.Reason)), append(c.standingCap, int64(s.Cap))
	}
	return c.addEvents(run, f.Events)
}

func (c *columns) addUnit(run int32, u store.Unit) {
	if at, known := c.units[unitKey{run, u.ID}]; known {
		c.unitState[at], c.unitReason[at], c.unitAt[at] = u.State, []byte(u.Reason), u.UpdatedAt
		return
	}
	c.units[unitKey{run, u.ID}] = len(c.unitRun)
	c.unitRun, c.unitID, c.unitState = append(c.unitRun, run), append(c.unitID, []byte(u.ID)), append(c.unitState, u.State)
	c.unitReason, c.unitAt = append(c.unitReason, []byte(u.Reason)), append(c.unitAt, u.UpdatedAt)
}

func (c *columns) addEvents(run int32, events []event.Event) error {
	for _, e := range events {
		line, err := e.Marshal()
		if err != nil {
			return err
		}
		c.eventRun, c.eventBody = append(c.eventRun, run), append(c.eventBody, line)
	}
	return nil
}
