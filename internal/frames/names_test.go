package frames

import "testing"

func TestFold(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN5clang6Parser10InitializeEv":                               "clang::Parser::Initialize",
		"(anonymous namespace)::EmitAssemblyHelper::EmitAssembly(int)": "EmitAssemblyHelper::EmitAssembly",
		"std::pair<int, a<b> > *llvm::get<int (*)(), 3>(int&) const &": "llvm::get",
		"llvm::Box<int>::operator<<(int)":                              "llvm::Box::operator<<",
		"bool llvm::operator< <int>(a, b)":                             "llvm::operator<",
		"llvm::X::operator bool() const":                               "llvm::X::operator bool",
		"f(int) const::$_0::operator()() const":                        "f::$_0::operator()",
		"llvm::getName[abi:cxx11]()":                                   "llvm::getName",
	} {
		if got := Fold(name); got != want {
			t.Errorf("%s folds to %s", name, got)
		}
	}
}

func TestDemangleRust(t *testing.T) {
	for mangled, want := range map[string]string{
		"(_RNvCs1234_4game4play+8)": "(game::play+8)",
		"_ZN4core3ptr35drop_in_place$LT$game..Board$GT$abc17h0123456789abcdefE": "core::ptr::drop_in_place<game::Board>abc",
		"MY_RESULT _READY": "MY_RESULT _READY",
	} {
		if got := Demangle(mangled); got != want {
			t.Errorf("%s gives %s", mangled, got)
		}
	}
}
