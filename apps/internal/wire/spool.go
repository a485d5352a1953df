package wire

// SpoolDir is where front doors on this machine keep the usage records that the store does not have yet.
func (s Settings) SpoolDir() string {
	if s.SharedStore() {
		return s.Env.StateDir("usage", s.StorePath())
	}
	return s.StorePath() + "-usage"
}
