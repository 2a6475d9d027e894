package project

// Pass is the [pass] table.
type Pass struct {
	Source, Pass, Define, CXXFlag, Args, Break []string
	Input, Function, Debugger, In              string
}
