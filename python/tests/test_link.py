"""test/install runs these against the wheel, in an environment whose only toolkit is NVIDIA's packages."""

import subprocess
from pathlib import Path

import ptxlink
import pytest

START = b".version 8.0\n.target sm_90\n.address_size 64\n"
CALLER = (
    START
    + b""".extern .func (.param .b32 out) twice(.param .b32 x);
.visible .entry kernel(.param .u64 p) {
    .reg .b32 %r; .reg .b64 %at;
    ld.param.u64 %at, [p];
    ld.global.u32 %r, [%at];
    {
        .param .b32 a; .param .b32 b;
        st.param.b32 [a], %r;
        call.uni (b), twice, (a);
        ld.param.b32 %r, [b];
    }
    st.global.u32 [%at], %r;
    ret;
}
"""
)
CALLEE = (
    START
    + b""".visible .func (.param .b32 out) twice(.param .b32 x) {
    .reg .b32 %r;
    ld.param.b32 %r, [x];
    add.s32 %r, %r, %r;
    st.param.b32 [out], %r;
    ret;
}
"""
)


def test_links_paths_and_bytes_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("-o").write_bytes(CALLER)
    Path("@my file").write_bytes(CALLEE)
    cubin = ptxlink.link(["-o", Path("@my file")], arch="sm_90", emit="cubin")
    assert cubin.startswith(b"\x7fELF") and b"kernel" in cubin
    # NVRTC ends its PTX with a NUL.
    assert ptxlink.link(iter([bytearray(CALLER + b"\0"), memoryview(CALLEE)]), arch="sm_90", emit="cubin") == cubin


def test_whole_program_inlines():
    assert b"call" in ptxlink.link([CALLER, CALLEE])
    assert b"call" not in ptxlink.link([CALLER, CALLEE], whole_program=True)


def test_fatbin_has_each_architecture(tmp_path):
    (tmp_path / "out").write_bytes(ptxlink.link([CALLER, CALLEE], arch=["sm_90", "sm_100"], emit="fatbin"))
    listing = subprocess.check_output([ptxlink.executable(), "inspect", tmp_path / "out"], text=True)
    assert "sm_90" in listing and "sm_100" in listing


def test_reports_are_printed(capsys):
    ptxlink.link([CALLER, CALLEE], emit="cubin", flags=["--report"])
    assert "REGISTERS" in capsys.readouterr().out


def test_errors_have_the_linkers_message():
    with pytest.raises(ptxlink.LinkError, match=r"(?s)^undefined symbol: twice.*\(inputs\[0\]\).*help: "):
        ptxlink.link([CALLER])
    with pytest.raises(ptxlink.LinkError, match=r"^inputs\[1\]: not a kind of file"):
        ptxlink.link([CALLER, b"\1\2\3"])
    with pytest.raises(ptxlink.LinkError, match="cannot read .*absent.ptx"):
        ptxlink.link(["absent.ptx"])
    with pytest.raises(ptxlink.LinkError, match="unknown output format"):
        ptxlink.link([CALLEE], emit="elf")
    with pytest.raises(TypeError, match="must be a list"):
        ptxlink.link(CALLEE)
    with pytest.raises(TypeError, match="pass PTX as bytes"):
        ptxlink.link([CALLEE.decode()])


def test_warnings_are_pythons():
    with pytest.warns(ptxlink.LinkWarning, match="^-c does nothing in a link") as caught:
        ptxlink.link([CALLEE], flags=["-c"])
    assert caught[0].filename == __file__


def test_builds_a_crate(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "twice"\nedition = "2024"\n[features]\non = []\n')
    source = """#![no_std]
        #[cfg(feature = "on")]
        #[unsafe(no_mangle)]
        pub extern "C" fn twice(x: u32) -> u32 { x ^ 12345 }
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }"""
    (tmp_path / "src/lib.rs").write_text(source)
    linked = ptxlink.link([CALLER, ptxlink.build_crate(tmp_path, arch="sm_90", features=["on"])], whole_program=True)
    assert b"12345" in linked and b"call" not in linked

    (tmp_path / "src/lib.rs").write_text(source.replace("12345", "nothing"))
    with pytest.raises(ptxlink.LinkError, match="cannot find value `nothing`"):
        ptxlink.build_crate(tmp_path, features="on")
