# A project copies this file and print.cpp, and includes this file, which builds print.cpp and value.cpp into $(PLUGIN).
PLUGIN ?= plugin.so
$(PLUGIN): print.o value.cpp $(NEEDS)
	$(CXX) $(FLAGS) -I$(LLVM_HOME)/include -fPIC -shared print.o value.cpp -o $@
print.o: print.cpp
	$(CXX) -I$(LLVM_HOME)/include -fPIC -c $< -o $@
