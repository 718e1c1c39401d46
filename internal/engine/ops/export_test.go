package ops

var Sweeper = (*Service).sweeper
