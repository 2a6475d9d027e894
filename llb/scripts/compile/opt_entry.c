// What libLLVM needs to run as opt. See opt_in_library.py.

__attribute__((used, retain, section(".interp"))) static const char loader[] = LOADER;

typedef void (*constructor)(void);
__attribute__((weak, visibility("hidden"))) extern constructor __start_opt_constructors[], __stop_opt_constructors[];

int __real_main(int argc, char **argv, char **environment);

__attribute__((visibility("hidden"))) int __wrap_main(int argc, char **argv, char **environment) {
  for (constructor *next = __start_opt_constructors; next != __stop_opt_constructors; next++)
    (*next)();
  return __real_main(argc, argv, environment);
}
