//! Makes a native static library that holds some bytes.

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
};

use crate::error::{Error, Result};
use crate::host;

/// Returns a library in which each of the symbols is the address of `data`, aligned to 16 bytes.
/// All but the first are weak, since two images in a program may both have some crate's kernels.
pub(crate) fn holding(data: &[u8], symbols: &[String]) -> Result<Vec<u8>> {
    let architecture = match &*host::variable("CARGO_CFG_TARGET_ARCH") {
        "x86_64" => Architecture::X86_64,
        "aarch64" => Architecture::Aarch64,
        "powerpc64" if host::variable("CARGO_CFG_TARGET_ENDIAN") == "little" => {
            Architecture::PowerPc64
        }
        _ => {
            return Err(Error::new(format!(
                "CUDA does not run on {}",
                host::variable("TARGET")
            )));
        }
    };
    let format = match &*host::variable("CARGO_CFG_TARGET_OS") {
        "windows" => BinaryFormat::Coff,
        "macos" => BinaryFormat::MachO,
        _ => BinaryFormat::Elf,
    };
    let mut object = Object::new(format, architecture, Endianness::Little);
    let section = object.section_id(StandardSection::ReadOnlyData);
    let value = object.append_section_data(section, data, 16);
    if format == BinaryFormat::Elf {
        // Without this, the program gets an executable stack.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    }
    let mut names = Vec::new();
    for (at, name) in symbols.iter().enumerate() {
        let symbol = object.add_symbol(Symbol {
            name: name.as_bytes().to_vec(),
            value,
            size: data.len() as u64,
            kind: SymbolKind::Data,
            scope: SymbolScope::Dynamic,
            weak: at > 0,
            section: SymbolSection::Section(section),
            flags: SymbolFlags::None,
        });
        names.extend(object.symbol(symbol).name.iter().chain(&[0]));
    }
    let member = object
        .write()
        .map_err(|e| Error::new(format!("cannot put the kernels in an object file: {e}")))?;
    Ok(archive(&member, symbols.len(), &names))
}

/// Returns an `ar` file of one member, after an index of `count` names that each end in a NUL.
fn archive(member: &[u8], count: usize, names: &[u8]) -> Vec<u8> {
    const HEADER: usize = 60;
    let mut file = b"!<arch>\n".to_vec();
    let member_at = file.len() + HEADER + (4 + 4 * count + names.len()).next_multiple_of(2);
    let numbers = [count].into_iter().chain(vec![member_at; count]);
    let mut index: Vec<u8> = numbers.flat_map(|n| (n as u32).to_be_bytes()).collect();
    index.extend(names);
    for (name, data) in [("/", &*index), ("image.o/", member)] {
        let size = data.len();
        file.extend(format!("{name:<16}{0:<12}{0:<6}{0:<6}{1:<8}{size:<10}`\n", 0, 644).bytes());
        file.extend_from_slice(data);
        file.resize(file.len().next_multiple_of(2), b'\n');
    }
    file
}
