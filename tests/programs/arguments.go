// A string takes two of Go's argument registers, and the tenth word lies on the stack.
package main

//go:noinline
func take(a int, text string, b, c, d, e, f, g, h int) int {
	return a + len(text) + b + c + d + e + f + g + h
}

func main() {
	take(1, "hi", 4, 5, 6, 7, 8, 9, 10)
	take(1, "hi", 40, 5, 6, 7, 8, 9, 10)
}
