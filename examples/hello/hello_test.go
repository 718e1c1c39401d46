package main

import "os"

func Example() {
	dir, back := must(os.MkdirTemp("", "hello")), must(os.Getwd())
	defer os.RemoveAll(dir)
	must(dir, os.Chdir(dir))
	defer func() { must(back, os.Chdir(back)) }()
	main()
	// Output: Hello, world
}
