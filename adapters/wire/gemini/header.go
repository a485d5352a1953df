package gemini

// Header returns the headers that every request to the API carries.
func Header(key string) map[string]string { return map[string]string{"X-Goog-Api-Key": key} }
