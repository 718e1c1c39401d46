package native

type topic struct{}
