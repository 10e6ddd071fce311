//! Every struct and union of many system headers, as pyxc and as `cc` lay it out.
//!
//! The list of records and fields comes from the debug information that `cc` writes, so pyxc has no say in it.

use std::collections::{BTreeMap, HashMap};

use crate::support::{Project, run};

const HEADERS: &str = "aio.h arpa/inet.h arpa/nameser.h dirent.h dlfcn.h elf.h fcntl.h fenv.h fts.h glob.h grp.h \
    ifaddrs.h link.h linux/input.h linux/perf_event.h linux/usb/ch9.h locale.h malloc.h mqueue.h net/ethernet.h net/if.h \
    netdb.h netinet/in.h netinet/ip.h netinet/ip6.h netinet/ip_icmp.h netinet/tcp.h netinet/udp.h poll.h pthread.h pwd.h \
    regex.h sched.h semaphore.h setjmp.h signal.h spawn.h sqlite3.h stdio.h stdlib.h sys/epoll.h sys/inotify.h \
    sys/msg.h sys/resource.h sys/sem.h sys/shm.h sys/socket.h sys/stat.h sys/statvfs.h sys/time.h sys/timex.h \
    sys/uio.h sys/un.h sys/user.h sys/utsname.h termios.h time.h ucontext.h utmp.h wchar.h wordexp.h zlib.h";

/// These belong to the compiler, and gcc's differ from clang's in name.
const COMPILERS_OWN: [&str; 2] = ["max_align_t", "__va_list_tag"];

#[derive(Default)]
struct Entry {
    tag: String,
    attributes: HashMap<String, String>,
    members: Vec<u64>,
}

/// Debug information entries by their offset.
struct Dwarf(BTreeMap<u64, Entry>);

impl Dwarf {
    fn parse(dump: &str) -> Self {
        let mut entries = BTreeMap::<u64, Entry>::new();
        let mut ancestors: Vec<u64> = Vec::new();
        for line in dump.lines() {
            if let Some((head, tag)) = line.split_once("(DW_TAG_") {
                let numbers: Vec<_> = head.split(['<', '>']).collect();
                let offset = u64::from_str_radix(numbers[3], 16).unwrap();
                ancestors.truncate(numbers[1].parse().unwrap());
                if let Some(parent) = ancestors.last().filter(|_| tag == "member)") {
                    entries.get_mut(parent).unwrap().members.push(offset);
                }
                ancestors.push(offset);
                entries.insert(offset, Entry { tag: tag.trim_end_matches(')').into(), ..Entry::default() });
            } else if let Some((name, value)) = line.split_once("DW_AT_").and_then(|(_, rest)| rest.split_once(':')) {
                let value = value.rsplit("): ").next().unwrap().trim();
                entries.last_entry().unwrap().get_mut().attributes.insert(name.trim().into(), value.into());
            }
        }
        Self(entries)
    }

    fn type_of(&self, entry: &Entry) -> Option<&Entry> {
        let offset = entry.attributes.get("type")?.strip_prefix("<0x")?.split('>').next()?;
        self.0.get(&u64::from_str_radix(offset, 16).ok()?)
    }

    /// Each complete record with its name in pyxc and in C.
    fn records(&self) -> impl Iterator<Item = (&str, String, &Entry)> {
        self.0.values().filter_map(|entry| {
            let name = entry.name().filter(|name| !COMPILERS_OWN.contains(name))?;
            let (spelling, record) = match entry.tag.as_str() {
                "structure_type" => (format!("struct {name}"), entry),
                "union_type" => (format!("union {name}"), entry),
                "typedef" => (name.into(), self.type_of(entry).filter(|record| record.name().is_none())?),
                _ => return None,
            };
            (!record.members.is_empty()).then_some((name, spelling, record))
        })
    }

    /// With those of anonymous members, and without those of a type that pyxc lacks.
    fn fields(&self, record: &Entry) -> Vec<&Entry> {
        let lacks = |field: &Entry| {
            let held =
                std::iter::successors(Some(field), |entry| self.type_of(entry).filter(|ty| ty.tag != "pointer_type"));
            held.into_iter().any(|ty| {
                ty.attributes.contains_key("GNU_vector") || ty.tag == "base_type" && ty.attributes["byte_size"] == "16"
            })
        };
        let expand = |field: &_| match &self.0[field] {
            field if field.name().is_none() => self.fields(self.type_of(field).unwrap()),
            field if lacks(field) => Vec::new(),
            field => vec![field],
        };
        record.members.iter().flat_map(expand).collect()
    }
}

impl Entry {
    fn name(&self) -> Option<&str> {
        self.attributes.get("name").map(String::as_str)
    }
}

const C_START: &str = r#"#include "all.h"
static _Alignas(64) unsigned char bytes[4096];
static long take_bit(void) {
    for (int bit = 0;; bit++)
        if (bytes[bit / 8] >> bit % 8 & 1) return bytes[bit / 8] = 0, bit;
}
int main(void) {
"#;

const PYXC_START: &str = r#"import "all.h" as c
var bytes: ptr[uint8] = c.calloc(4096, 1)
def take_bit() -> int:
    var bit = 0
    while (bytes[bit / 8] >> bit % 8 & 1) == 0: bit++
    bytes[bit / 8] = 0
    return bit
def show(label: ptr[int8], n: int): c.printf("%s %ld\n", label, n)
def main(): pass
"#;

#[test]
fn sizes_alignments_and_offsets_equal_the_c_compilers() {
    let project = Project::new(&[]);
    let includes: String = HEADERS.split(' ').map(|header| format!("#include <{header}>\n")).collect();
    project.write("src/all.h", format!("#define _GNU_SOURCE\n{includes}"));
    run(project.tool("cc").args(["-c", "-g", "-fno-eliminate-unused-debug-types", "-xc", "src/all.h", "-o", "all.o"]))
        .success();
    let dwarf = Dwarf::parse(&run(project.tool("readelf").args(["--debug-dump=info", "all.o"])).success().stdout);

    let (mut c, mut pyxc) = (C_START.to_owned(), PYXC_START.to_owned());
    for (n, (name, spelling, record)) in dwarf.records().enumerate() {
        pyxc += &format!("struct After{n}:\n    byte: int8\n    record: c.{name}\n");
        let mut show = |label: &str, in_c: String, in_pyxc: String| {
            c += &format!("#undef {label}\nprintf(\"{name}.{label} %ld\\n\", (long)({in_c}));\n");
            pyxc += &format!("show(\"{name}.{label}\", {in_pyxc})\n");
        };
        show("size", format!("sizeof({spelling})"), format!("sizeof(c.{name})"));
        show("align", format!("_Alignof({spelling})"), format!("int(addr(ptr[After{n}](0).record))"));
        for field in dwarf.fields(record) {
            let label = field.name().unwrap();
            if field.attributes.contains_key("bit_size") {
                let in_c = format!("(({spelling} *)bytes)->{label} = 1, take_bit()");
                show(label, in_c, format!("take_bit() if (ptr[c.{name}](bytes).{label} = 1) != 0 else -1"));
            } else {
                show(
                    label,
                    format!("__builtin_offsetof({spelling}, {label})"),
                    format!("int(ptr[None](addr(ptr[c.{name}](0).{label})))"),
                );
            }
        }
    }
    project.write("src/oracle.c", c + "}\n");
    project.write("src/main.pyxc", pyxc);
    run(project.tool("cc").args(["-w", "src/oracle.c", "-o", "oracle"])).success();
    let expected = run(&mut project.tool(project.path("oracle"))).success().stdout;
    let found = project.pyxc(&["run"]).success().stdout;

    let differences: Vec<_> = expected.lines().zip(found.lines()).filter(|(c, pyxc)| c != pyxc).collect();
    assert_eq!(differences, []);
    assert_eq!(expected.lines().count(), found.lines().count());
    assert!(dwarf.records().count() > 300, "only {} records were compared", dwarf.records().count());
}
