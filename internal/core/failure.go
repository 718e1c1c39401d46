package core

// Failure is an element that could not do its work. Step returns one where the
// model's rules roll back; elsewhere it becomes an incident.
type Failure struct {
	Kind             IncidentKind
	Process, Element string
	Label            string
	Cause            error
}

func (f *Failure) Error() string { return f.Label + ": " + f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }
