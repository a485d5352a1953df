// Command empty is the least time in which a Go program can start and end.
package main

func main() {}
