//! Formats, parses, counts and sorts words with Rust's standard library. Takes a number of words.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let count: u32 = std::env::args().nth(1).map_or(100, |text| text.parse().unwrap());
    let mut ordered = BTreeMap::new();
    let mut hashed: HashMap<String, f64> = HashMap::new();
    let mut seed = 1u32;

    for _ in 0..count {
        seed = seed.wrapping_mul(1103515245).wrapping_add(12345);
        let line = format!("w{:x} {:.2}", seed >> 18, f64::from(seed % 9973) / 7.0);
        let (word, number) = line.split_once(' ').unwrap();
        *ordered.entry(word.to_uppercase()).or_insert(0usize) += 1;
        *hashed.entry(word.to_string()).or_default() += number.parse::<f64>().unwrap();
    }
    let mut sorted: Vec<_> = hashed.iter().collect();
    sorted.sort_by(|a, b| a.1.total_cmp(b.1).then(a.0.cmp(b.0)));
    println!("{} {:?}", ordered.len(), sorted.last());
}
