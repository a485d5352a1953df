package server

// allParts lists what a server can do. By default it does all of it.
func allParts() []part {
	return []part{
		workersPart(),
		apiPart(),
		studioPart(),
		frontdoorPart(),
	}
}
