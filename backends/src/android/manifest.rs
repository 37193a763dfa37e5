//! Reads a package's name from an APK's compiled manifest, whose layout is in AOSP's
//! `ResourceTypes.h`.

use std::io::Read;
use std::path::Path;

const LARGEST: u64 = 10_000_000;
const CHUNK_HEADER: usize = 8;
const START_ELEMENT: usize = 0x0102;
const POOL_IS_UTF8: usize = 0x100;

pub fn package_of(apk: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let mut archive = zip::ZipArchive::new(std::fs::File::open(apk).ok()?).ok()?;
    archive.by_name("AndroidManifest.xml").ok()?.take(LARGEST).read_to_end(&mut bytes).ok()?;
    // The pool of strings is the first chunk, and <manifest> the first element.
    let pool = bytes.get(CHUNK_HEADER..)?;
    let mut chunks = std::iter::successors(Some(pool), |chunk| {
        chunk.get(number::<4>(chunk, 4)?.max(CHUNK_HEADER)..)
    });
    let element = chunks.find(|chunk| number::<2>(chunk, 0) == Some(START_ELEMENT))?;
    let element = element.get(number::<2>(element, 2)?..)?;
    let (first, size, count) =
        (number::<2>(element, 8)?, number::<2>(element, 10)?, number::<2>(element, 12)?);
    let text_at = |place: usize| string(pool, number::<4>(element, place)?);
    let package = (0..count)
        .map(|at| first + at * size)
        .find(|at| text_at(at + 4).as_deref() == Some("package"))?;
    text_at(package + 8)
}

fn number<const BYTES: usize>(bytes: &[u8], at: usize) -> Option<usize> {
    Some(
        bytes.get(at..at + BYTES)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)),
    )
}

/// Only for ASCII of under 128 characters, as the names that we look for are.
fn string(pool: &[u8], index: usize) -> Option<String> {
    let start = number::<4>(pool, 20)? + number::<4>(pool, number::<2>(pool, 2)? + 4 * index)?;
    let width = if number::<4>(pool, 16)? & POOL_IS_UTF8 == 0 { 2 } else { 1 };
    let units = pool.get(start + 2..start + 2 + width * number::<1>(pool, start)?)?;
    Some(units.iter().step_by(width).map(|&unit| char::from(unit)).collect())
}
