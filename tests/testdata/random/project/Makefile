# Like many Makefiles, this one lists neither the headers nor the library as prerequisites.
OPTION ?= 0
DEFAULT ?= 100
CXXFLAGS += -fPIC -Ifirst -Isecond -Ilinked -I$(LLVM_HOME)/include -DHAVE_GENERATED -DOPTION=$(OPTION) -DDEFAULT=$(DEFAULT)

Plugin0.so: $(patsubst %.cpp,%.o,$(wildcard *.cpp))
	$(CXX) -shared $^ -L../vendor -lvendor -o $@

%.o: %.cpp generated.h
	$(CXX) $(CXXFLAGS) -c $< -o $@

generated.h: generated.txt
	echo "#define GENERATED $$(cat $<)" > $@
