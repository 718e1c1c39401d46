package core

// LastEventKind is the highest [EventKind].
const LastEventKind = EventKind(len(eventNames) - 1)
