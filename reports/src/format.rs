//! Figures as text for people, and from them.

use isakit_simulator::Counts;
use isakit_simulator::timing::Cause;

use crate::Costs;

/// One run's costs in a line, and its region's in another. The last of them is followed by its stalls.
pub fn summary(costs: Costs) -> String {
    let [instructions, cycles, code, data, stack, ..] = costs.values().map(with_separators);
    let whole =
        format!("{instructions} instructions, {cycles} cycles; bytes: {code} code, {data} data, {stack} stack\n");
    match costs.region {
        None => whole + &causes(costs.counts),
        Some(region) if region.entries == 0 => format!("whole run: {whole}region: never entered\n"),
        Some(region) => {
            let [instructions, cycles] = [region.counts.instructions, region.counts.cycles()].map(with_separators);
            let (entries, causes) = (with_separators(region.entries), causes(region.counts));
            let noun = if region.entries == 1 { "entry" } else { "entries" };
            format!(
                "whole run: {whole}region: {instructions} instructions, {cycles} cycles in {entries} {noun}\n{causes}"
            )
        }
    }
}

/// The shares of the causes that matter. Work and jumps alone say little, as every core has them.
fn causes(counts: Counts) -> String {
    let share = |cause| 100.0 * counts.cycles_of(cause) as f64 / counts.cycles() as f64;
    let notable = Vec::from_iter(Cause::ALL.into_iter().filter(|&cause| share(cause) >= 1.0));
    if notable.iter().all(|cause| [Cause::Work, Cause::Branch].contains(cause)) {
        return String::new();
    }
    let shares = notable.into_iter().map(|cause| format!("{:.0}% {}", share(cause), cause.name()));
    format!("  {}\n", Vec::from_iter(shares).join(", "))
}

pub fn with_separators(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_separators(number / 1000), number % 1000),
    }
}

pub fn integer<T: TryFrom<i128>>(text: &str) -> Result<T, &'static str> {
    let text = text.trim().replace('_', "").to_lowercase();
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (radix, digits) = match magnitude.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, magnitude),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err("write a whole number, such as 42 or 0x2a");
    }
    let number = i128::from_str_radix(digits, radix).map(|number| if text.starts_with('-') { -number } else { number });
    number.ok().and_then(|number| number.try_into().ok()).ok_or("the number is out of range")
}

pub fn escape_markdown(text: &str) -> String {
    let escape = |character| r"\`*_[]<>|&~$".contains(character).then_some('\\').into_iter().chain([character]);
    text.chars().flat_map(escape).collect()
}
