// The recorder's request and report, which record.go defines. Writing allocates nothing, so a signal's handler may do it.
#pragma once
#include "heap.h"

#include "llvm/ADT/StringRef.h"

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <unistd.h>

static FILE *openRequest(const char *Part, const char *Mode = "re") { return fopen((getenv("TCB_RECORD") + std::string(".") + Part).c_str(), Mode); }

static FILE *ReportFile;

// An Event is written field by field, and ends with its statement.
struct Event {
  Event(const char *Kind) { text("event", Kind); }
  ~Event() {
    fputc(0, ReportFile);
    fflush(ReportFile);
  }

  Event &text(const char *Key, llvm::StringRef Value) {
    fprintf(ReportFile, "%s=%.*s%c", Key, static_cast<int>(Value.size()), Value.data(), 0);
    return *this;
  }

  Event &number(const char *Key, long Value) {
    fprintf(ReportFile, "%s=%ld%c", Key, Value, 0);
    return *this;
  }

  Event &stack(const char *Key, const Stack &Frames) {
    char Text[StackText];
    return text(Key, tcb_heap_format(&Frames, Text));
  }

  Event &freed(const Block *Freed) { return Freed ? stack("freed", Freed->stack).number("erased", Freed->stack.erasing).number("freed_in", Freed->run) : *this; }
};
