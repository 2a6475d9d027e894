package debugger

import (
	"fmt"
	"reflect"
	"strings"
)

// PythonTypes writes Go's message structs as the TypedDicts of a Python module, so that each message has one definition.
// The messages are listed with the inner ones first. A test compares the result with the module on disk.
func PythonTypes(imports string, messages ...any) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\"\"\"Generated from the Go structs of the same names, which have the comments. Update with: go test -update\"\"\"\n\nfrom typing import TypedDict\n%s", imports)
	for _, message := range messages {
		structure := reflect.TypeOf(message)
		fmt.Fprintf(&text, "\n\nclass %s(TypedDict):\n", pythonType(structure))
		for field := range structure.Fields() {
			fmt.Fprintf(&text, "    %s: %s\n", field.Tag.Get("json"), pythonType(field.Type))
		}
	}
	return text.String()
}

func pythonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "str"
	case reflect.Bool:
		return "bool"
	case reflect.Slice:
		return "list[" + pythonType(t.Elem()) + "]"
	case reflect.Map:
		return "dict[" + pythonType(t.Key()) + ", " + pythonType(t.Elem()) + "]"
	case reflect.Pointer:
		return pythonType(t.Elem()) + " | None"
	case reflect.Struct:
		return strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	}
	return "int"
}
