package ir

// Shrink applies the Cuts until none gives a smaller module that is still wanted. It stops at wanted's first error.
func Shrink(m Module, wanted func(Module) (bool, error)) (Module, error) {
	for size := 0; size != len(m.String()); {
		size = len(m.String())
		for _, cut := range Cuts {
			var err error
			if m, err = shrinkWith(cut, m, wanted); err != nil {
				return m, err
			}
		}
	}
	return m, nil
}

// shrinkWith tries all places at once, then each half, and so on. It goes backwards, so that a cut leaves the places to come as they were.
func shrinkWith(cut Cut, m Module, wanted func(Module) (bool, error)) (Module, error) {
	apply := func(from, to int) (smaller Module, places int) {
		smaller = cut(m, func() bool {
			places++
			return from < places && places <= to
		})
		return smaller, places
	}
	_, places := apply(0, 0)
	for width := places; width > 0; width = min(width/2, places) {
		for to := places; to > 0; to = min(to-width, places) {
			smaller, _ := apply(to-width, to)
			isWanted, err := wanted(smaller)
			if err != nil {
				return m, err
			}
			if isWanted {
				m = smaller
				_, places = apply(0, 0)
			}
		}
	}
	return m, nil
}
