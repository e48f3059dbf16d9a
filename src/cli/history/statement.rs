//! The journal as CSV, with a row for each transfer.

use chaingate_core::{Failure, Json, untrusted};
use chaingate_guard::{Moved, Record};

/// Without the mark, Excel reads it in the machine's own code page.
pub const HEADER: &str = "\u{feff}time,write,state,approved_by,network,signer,target,summary,asset,amount,symbol,from,to,counted,fee,block,request_id";

/// What is said of a write as a whole is on its first row alone, so that a column can be summed.
pub fn rows(write: &Record) -> Result<String, Failure> {
    let outcome = write.outcome.as_ref().unwrap_or(&Json::Null);
    let receipt = outcome.get("result").unwrap_or(&outcome["error"]["detail"]);
    let moved = write.moved.as_deref().unwrap_or_default();
    let counted = write
        .spends
        .iter()
        .filter(|it| !it.released)
        .map(|it| &*it.formatted);
    let counted = Vec::from_iter(counted).join(" + ");
    let fees = write.fees.join(" + ");
    // A ledger answers a payment with its block's index.
    let block = receipt["block_number"]
        .as_str()
        .or(receipt.as_str().filter(|_| !moved.is_empty()));
    let (state, mut whole) = (
        write.state.to_string(),
        [
            &*counted,
            receipt["cost_formatted"]
                .as_str()
                .filter(|_| fees.is_empty())
                .unwrap_or(&fees),
        ],
    );

    let mut csv = csv::Writer::from_writer(Vec::new());
    for transfer in moved
        .iter()
        .map(Some)
        .chain(moved.is_empty().then_some(None))
    {
        let of_transfer = transfer.map_or(
            [""; 5],
            |Moved {
                 asset,
                 formatted,
                 from,
                 to,
                 ..
             }| {
                let (amount, symbol) = formatted.split_once(' ').unwrap_or((formatted, ""));
                [asset, amount, symbol, from, to]
            },
        );
        let about = [
            &*write.time,
            &write.id,
            &state,
            write.approved_by.as_deref().unwrap_or_default(),
            &write.network,
            &write.signer,
            &write.target,
            &write.summary,
        ];
        let place = [block, write.request_id.as_deref()].map(Option::unwrap_or_default);
        let cells = about
            .into_iter()
            .chain(of_transfer)
            .chain(std::mem::take(&mut whole))
            .chain(place);
        csv.write_record(cells.map(as_text))
            .map_err(Failure::failed)?;
    }
    let bytes = csv.into_inner().map_err(Failure::failed)?;
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}

/// No spreadsheet takes it for a formula, even one that splits cells at a semicolon.
fn as_text(cell: &str) -> String {
    let plain = untrusted::visible(cell).replace(['\n', '\t'], " ");
    let guarded = |part: &str| match part
        .trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@'])
    {
        true => format!("'{part}"),
        false => part.to_owned(),
    };
    Vec::from_iter(plain.split(';').map(guarded)).join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_stays_text() {
        let cells = ["=1+1", " @SUM(A1)", "-2", "a;=b", "1.5", "a\nb"].map(as_text);
        assert_eq!(cells, ["'=1+1", "' @SUM(A1)", "'-2", "a;'=b", "1.5", "a b"]);
    }
}
