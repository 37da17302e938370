//! Opens a TrueType font, and measures and outlines a glyph.
//!
//! dependency: ttf-parser = { version = "0.15", default-features = false }
#![no_std]

use harness::*;
use ttf_parser::{Face, GlyphId, OutlineBuilder};

kernels!(run);

struct Digest(u64);

impl Digest {
    fn add(&mut self, points: &[f32]) {
        self.0 = points.iter().fold(self.0, |digest, point| mix(digest, point.to_bits() as u64));
    }
}

impl OutlineBuilder for Digest {
    fn move_to(&mut self, x: f32, y: f32) {
        self.add(&[x, y])
    }
    fn line_to(&mut self, x: f32, y: f32) {
        self.add(&[y, x])
    }
    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.add(&[x1, y1, x, y])
    }
    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.add(&[x1, y1, x2, y2, x, y])
    }
    fn close(&mut self) {
        self.add(&[0.0])
    }
}

/// Writes a font whose one glyph is a triangle of the given width.
fn write_font(font: &mut [u8; 256], width: u16) {
    let tables: [(&[u8; 4], &[u16]); 6] = [
        (b"glyf", &[1, 0, 0, width, 90, 2, 0, 0x0101, 0x0100, 0, 0, 0, 0, 0, 0]),
        (b"head", &[1, 0, 0, 0, 0, 0, 0, 0, 0, 1000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        (b"hhea", &[1, 0, 800, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]),
        (b"hmtx", &[width, 0]),
        (b"loca", &[0, 15]),
        (b"maxp", &[0, 0x5000, 1]),
    ];
    let mut put = |at: usize, words: &[u16]| {
        for (i, word) in words.iter().enumerate() {
            font[at + 2 * i..][..2].copy_from_slice(&word.to_be_bytes());
        }
    };
    put(0, &[1, 0, tables.len() as u16]);
    let mut at = 12 + 16 * tables.len();
    for (i, (tag, words)) in tables.iter().enumerate() {
        let tag = u32::from_be_bytes(**tag);
        put(12 + 16 * i, &[(tag >> 16) as u16, tag as u16, 0, 0, 0, at as u16, 0, 2 * words.len() as u16]);
        put(at, words);
        at += 2 * words.len();
    }
    font[127..131].copy_from_slice(&[0, width as u8, 0, 9]);
}

fn run(case: &Case, out: &mut Out) {
    let mut font = [0; 256];
    write_font(&mut font, case.seed as u8 as u16);
    let face = Face::from_slice(&font, 0).unwrap();
    let glyph = face.glyph_index('A').unwrap_or(GlyphId(0));
    let mut outline = Digest(1);
    let bounds = face.outline_glyph(glyph, &mut outline);
    out.int(face.glyph_hor_advance(glyph).unwrap_or(0) as u64);
    out.int(bounds.map_or(0, |bounds| bounds.width() as u64));
    out.int(outline.0);
}
