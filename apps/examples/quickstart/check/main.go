// Command check reads an invoice as JSON and exits 0 if it makes sense. What it
// prints otherwise is what the model is told.
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"
)

func main() {
	var invoice struct {
		Total float64
		Due   string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&invoice); err != nil {
		reject("That is not an invoice: " + err.Error())
	}
	if _, err := time.Parse(time.DateOnly, invoice.Due); err != nil {
		reject("due must be a real date, written as YYYY-MM-DD.")
	}
	if invoice.Total <= 0 {
		reject("total must be the amount to pay.")
	}
}

func reject(reason string) {
	fmt.Println(reason)
	os.Exit(1)
}
