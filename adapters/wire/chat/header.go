package chat

// Header returns the headers that carry a key, in this dialect and in Responses.
// With no key there are none.
func Header(key string) map[string]string {
	if key == "" {
		return map[string]string{}
	}
	return map[string]string{"Authorization": "Bearer " + key}
}
