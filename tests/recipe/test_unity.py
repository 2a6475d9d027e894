"""Which files the recipe lets share a translation unit."""

import random
import sys
import tempfile
import unittest
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[2] / "llb/scripts" / group) for group in ("compile", "report")]

import cost
import ninjafile
import plan
import unity


class Packing(unittest.TestCase):
    def units(self, *texts, order=None, headers=None):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "include").mkdir()
            for name, text in (headers or {}).items():
                Path(folder, name).write_text(text)
            paths = [Path(folder, f"{i}.cpp") for i in range(len(texts))]
            for path, text in zip(paths, texts, strict=True):
                path.write_text(text)
            sources = [unity.scan(str(paths[i]), (f"{folder}/include",)) for i in order or range(len(paths))]
            return [[int(Path(m.path).stem) for m in unit.members] for unit in unity.pack(sources)]

    def test_strangers_share(self):
        self.assertEqual(self.units("static int a() { int x; }", 'static int b() { int x; "a"; y.a(); } // a'), [[0, 1]])

    def test_a_name_that_could_change_meaning_keeps_files_apart(self):
        user = "void llvm::use() { pick(1); }"
        for declaration in (
            "static int pick(int) { return 1; }",
            "namespace { struct pick {}; }",
            "namespace llvm { template <class T> void pick(T) {} }",
            "enum { first, pick };",
            "static void (*pick)(int);",
            'STATISTIC(pick, "text");',
            "using pick = long;",
            "typedef long pick;",
        ):
            with self.subTest(declaration):
                self.assertEqual(len(self.units(declaration, user)), 2)

    def test_a_neighbours_header_keeps_files_apart_too(self):
        for a, b, first, second in (
            ("a.h", "b.h", "static inline int pick(int) { return 1; }", "static inline int pick(long) { return 2; }"),
            ("a.h", "b.h", "namespace llvm { inline int pick(int) { return 1; } }", "namespace llvm { int pick(long); }"),
            ("a.hpp", "b.h", '#include "deep.h"', "int pick(long);"),
            ("a.h", "include/b.h", "int pick(int);", "int pick(long);"),
            ("include/a.h", "b.h", "int pick(int);", "int pick(long);"),
            ("include/a.h", "include/b.h", "static inline int pick(int) { return 1; }", "int pick(long);"),
            ("a.h", "b.h", "#define pick(x) 1", "int pick(long);"),
            ("a.h", "b.h", "using namespace a;", "using namespace b;"),
            ("a.h", "b.h", "bool operator<(A, int);", "bool operator<(A, long);"),
        ):
            with self.subTest(a=a, b=b, first=first):
                texts = f'#include "{Path(a).name}"\nint one;', f"#include <{Path(b).name}>\nint two() {{ return pick(0); }}"
                self.assertEqual(len(self.units(*texts, headers={a: first, b: second, "deep.h": "int pick(int);"})), 2)

    def test_a_header_that_calls_a_neighbours_function_keeps_files_apart(self):
        headers = {"b.h": "int pick(long); inline int two() { return pick(0); }"}
        self.assertEqual(len(self.units("static int pick(int);", '#include "b.h"', headers=headers)), 2)

    def test_files_share_a_unit_with_a_header_that_both_include(self):
        texts = [f'#include "both.h"\nint user{i}() {{ return pick(0); }}' for i in range(2)]
        self.assertEqual(self.units(*texts, headers={"both.h": "static inline int pick(int); bool operator<(A, A);"}), [[0, 1]])

    def test_no_file_inherits_a_using_directive(self):
        self.assertEqual(self.units("using namespace a; using namespace b;", "using namespace a;"), [[1, 0]])
        self.assertEqual(len(self.units("using namespace a;", "using namespace b;")), 2)

    def test_nothing_follows_an_operator_or_generated_code(self):
        for text in ("static bool operator<(A, B) { return 1; }", '#include "Names.inc"\n'):
            self.assertEqual(self.units(text, "int other;"), [[1, 0]])

    def test_a_file_that_configures_its_headers_stands_alone(self):
        self.assertEqual(len(self.units("int a;", "#define _GNU_SOURCE\n#include <stdio.h>\n")), 2)

    def test_the_order_of_the_files_does_not_matter(self):
        generator = random.Random(1)
        texts = [f"static int n{generator.randrange(9)}() {{ return n{generator.randrange(20)}(); }}" for _ in range(30)]
        for _ in range(5):
            self.assertEqual(self.units(*texts, order=generator.sample(range(30), 30)), self.units(*texts))


class Flags(unittest.TestCase):
    def test_only_warnings_are_dropped(self):
        kept = "-Wp,-DA=1 -Wl,-z,now -Wa,--noexecstack -Xclang -Wfoo"
        edge = ninjafile.Edge([], "", [], variables={"FLAGS": f"-Wall {kept} -Wno-long-long -Wpointer-arith"})
        self.assertEqual(plan.flags(edge), tuple(kept.split()))


class Prediction(unittest.TestCase):
    def test_cores_help_until_the_critical_path(self):
        _, edges = ninjafile.parse("build h: r\nbuild a: r | h\nbuild b: r || h\nbuild c: r h\nbuild all: r a b c\n")
        seconds = dict(zip(edges, (1, 4, 2, 2, 1), strict=True))
        self.assertEqual([cost.simulate(edges, seconds, cores) for cores in (1, 2, 64)], [10, 6, 6])
