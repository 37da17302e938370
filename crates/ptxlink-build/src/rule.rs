//! Reads the rules for make in which cargo, rustc and ptxlink list their inputs.

use std::mem;
use std::path::PathBuf;

/// Returns what cargo's rule depends on. It escapes nothing but spaces.
pub(crate) fn of_cargo(text: &str) -> Vec<PathBuf> {
    prerequisites(text, " ")
}

/// Returns what the linker's rule depends on.
pub(crate) fn of_linker(text: &str) -> Vec<PathBuf> {
    prerequisites(&text.replace("\\\n", " ").replace("$$", "$"), " \t#:")
}

/// Returns the variables that `env!` and `option_env!` read, from one of rustc's rules.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = &str> {
    let entries = text.lines().filter_map(|l| l.strip_prefix("# env-dep:"));
    entries.filter_map(|entry| entry.split('=').next())
}

fn prerequisites(text: &str, escaped: &str) -> Vec<PathBuf> {
    let rule = text.lines().next().unwrap_or_default();
    let (_, list) = rule.split_once(": ").unwrap_or_default();
    let (mut files, mut file) = (Vec::new(), String::new());
    let mut chars = list.chars().chain([' ']).peekable();
    while let Some(c) = chars.next() {
        match c {
            // Any other backslash is part of a Windows path.
            '\\' => file.push(chars.next_if(|&next| escaped.contains(next)).unwrap_or(c)),
            ' ' if file.is_empty() => {}
            ' ' => files.push(PathBuf::from(mem::take(&mut file))),
            _ => file.push(c),
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_dialect() {
        let files = of_cargo("C:\\o\\ ut.ptx: /a\\ b/c.rs C:\\d$$.rs\n");
        assert_eq!(files, ["/a b/c.rs", "C:\\d$$.rs"].map(PathBuf::from));
        let files = of_linker("out: \\\n  e\\#f \\\n  g\\:$$h\n\nother: i\n");
        assert_eq!(files, ["e#f", "g:$h"].map(PathBuf::from));
        let rule = "a: b\n# env-dep:SET=1=2\n# env-dep:UNSET\n";
        assert_eq!(variables(rule).collect::<Vec<_>>(), ["SET", "UNSET"]);
    }
}
