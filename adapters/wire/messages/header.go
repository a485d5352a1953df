package messages

// Header returns the headers that every request to the API carries.
func Header(key string) map[string]string {
	return map[string]string{"X-Api-Key": key, "Anthropic-Version": "2023-06-01"}
}
