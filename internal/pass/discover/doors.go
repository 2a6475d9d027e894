package discover

// Door is a virtual function through which a manager runs a pass.
type Door struct {
	// Library is empty in the pass's own plugin, or for a pass of LLVM's in the program itself.
	Library string
	Address uint64
	// Unit is the class of what the pass is to work on, without "llvm::".
	Unit string
	// HasResult says that it returns a class, as the new manager's doors do.
	HasResult bool
	// Class is the pass's, where that is known.
	Class string
}

var (
	legacyUnits = map[Level]string{Module: "Module", CGSCC: "CallGraphSCC", Function: "Function", Loop: "Loop", Machine: "MachineFunction"}
	newUnits    = map[Level]string{Module: "Module", CGSCC: "LazyCallGraph::SCC", Function: "Function", Loop: "Loop"}
)

// legacyDoors is empty for a pass of an unknown level.
func legacyDoors(level Level, library string, address uint64) []Door {
	if unit, known := legacyUnits[level]; known && address != 0 {
		return []Door{{Library: library, Address: address, Unit: unit}}
	}
	return nil
}

func modelDoors(models []match) (doors []Door) {
	for _, model := range models {
		doors = append(doors, Door{Address: model.address, Unit: model.groups[2], HasResult: true, Class: model.groups[1]})
	}
	return doors
}
