#pragma once
#include "linked.h"
#include "nested.h"
#if __has_include("optional.h")
#include "optional.h"
#else
#define OPTIONAL 0
#endif
#ifdef HAVE_GENERATED
#include "generated.h"
#else
#define GENERATED 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
#ifndef OPTION
#define OPTION 0
#endif
#ifndef DEFAULT
#define DEFAULT 0
#endif

#define TEXT(X) #X
#define FIELD(Name) " " #Name "=" TEXT(Name)
#define HEADER 100
#define REPORT(Own) \
  report(__FILE_NAME__ " " #Own FIELD(HEADER) FIELD(NESTED) FIELD(LINKED) FIELD(OPTIONAL) FIELD(GENERATED) FIELD(FLAG) FIELD(OPTION) FIELD(DEFAULT))

int report(const char *Line);
