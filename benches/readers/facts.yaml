# The files that score.py scores, and model-labelled facts about them. Every value is read as text.
#
# phrase:     The words appear, in this order, as often as `times` says.
# row:        The cells are on one line with nothing between them. "…" allows other text.
# column:     The last of the cells stands `under` that header, and `not` under its neighbour.
# wrapped:    The second line of a cell follows the first, or stands just below it.
# notation:   The output, with its markup, `matches` the regular expression.
# unreadable: The reader must refuse the file or warn, for this reason, or else pass the file's other labels.

labelled:
  markitdown/MEDRPT-2024-PAT-3847_medical_report_scan.pdf:
    - unreadable: It is a scan with no text layer.
  markitdown/RECEIPT-2024-TXN-98765_retail_purchase.pdf:
    - phrase: TECHMART ELECTRONICS
    - phrase: AUDIO-5521 1 @ $349.99
    - phrase: Member Discount $-29.00 $260.00
    - phrase: Rewards Applied -$25.00
    - phrase: TOTAL $821.14
  markitdown/REPAIR-2022-INV-001_multipage.pdf: # Pages 1 and 2.
    - row: Insured name | Gabriel Diaz
    - row: VIN | 1C4RJFBG2NC123456
    - row: Paint Labor | 1.5 | 150 | 225
    - row: GRAND TOTAL | 5,738
    - row: GRAND TOTAL | 211,522
    - {column: "Parts | 2,100", under: Cost, not: Rate}
    - {column: Sales Tax | 10.20%, under: Rate, not: Hours}
    - {column: "Subtotal | 100,629", under: Cost, not: Rate}
    - phrase: damages may be present, but
  markitdown/SPARSE-2024-INV-1234_borderless_table.pdf: # Pages 1 and 2.
    - row: SKU-9201 | 780 | 778 | OK
    - row: B-07 | 289 | -23
    - row: SKU-6678 | Software | $200.00 | $42,000.00 | 2024-10-25 | High Value
    - {column: B-07 | 289, under: Actual, not: Expected}
    - {column: SKU-9201 | 780, under: Expected, not: Location}
    - {column: C-15 | +15, under: Variance, not: Actual}
    - {column: D-22 | 156, under: Actual, not: Expected}
    - {column: "$18,720.00 | Critical", under: Notes, not: Last Audit}
    - phrase: "Total Variance Cost: $4,287.50"
  markitdown/masterformat_partial_numbering.pdf:
    - phrase: .1 The intent of this Request
    - phrase: in the format detailed in this
    - phrase: .2 Available information
  markitdown/movie-theater-booking-2024.pdf:
    - row: Order / Rev | 2024-12-5678
    - row: Payment Terms | Corporate
    - row: December 2024 | 48 | $12,500.00 | $11,250.00 | 85%
    - row: SCR-2 | 12/20/24 | 12/31/24 | Winter Wonderland | … | Standard | 4:30 PM | Daily | 24 | $150 | MT | $3,600
    - row: Total Revenue | $12,500.00
    - {column: "12/20/24 | 12/31/24 | 48 | $12,500.00", under: Gross Amount, not: Net Amount}
  markitdown/test.pdf:
    - phrase: powerful agents that utilize LLMs
    - phrase: three reasons confirming its general
    - phrase: unify complex LLM application
    - phrase: We refer to Appendix A
  markitdown/equations.docx:
    - notation: "sin θ = mλ/a keeps its fraction"
      matches: 'frac\s*\{m\s*(λ|\\lambda)\s*\}\s*\{a\}|m\s*λ\s*[)}]?\s*[/⁄]\s*[({]?a|<mfrac'
    - notation: "550×10^-6 mm keeps its exponent"
      matches: '10[)}]*(\^(\\mathrm|[({])*|<sup>)[-−]6|10⁻⁶|<msup'
    - notation: "The angle is sin^-1 keeps its exponent"
      matches: 'sin\s*[)}]*(\^(\\mathrm|[({])*|<sup>)[-−]1|sin⁻¹|<msup'
    - phrase: "1.41"
  markitdown/test.epub:
    - phrase: "Chapter 1: Test Content"
    - phrase: a test paragraph with some formatting
    - phrase: Another point
    - phrase: a blockquote for testing
  markitdown/test_outlook_msg.msg:
    - phrase: Test Email Message
    - phrase: test.sender@example.com
    - phrase: test.recipient@example.com
    - phrase: body of the test email
  mammoth/strikethrough.docx:
    - notation: "Salmon is marked as struck out, or omitted"
      matches: '(?is)\A(?!.*Salmon)|(~|<s>|<del>|<strike>|\[-|struck|deleted)[^\n]*Salmon|Salmon\W*(struck|deleted)'
  calamine/pass_protected.ods: &locked
    - unreadable: It needs a password.
  calamine/pass_protected.xlsb: *locked
  calamine/pass_protected.xlsx: *locked
  calamine/too_small.xls:
    - unreadable: It is one line of plain text.
    - phrase: Summer trading shots.xls not found
  pdfplumber/password-example.pdf: *locked
  pdfplumber/empty.pdf:
    - unreadable: It has no bytes.
  pdfplumber/issue-297-example.pdf:
    - unreadable: Its one page is blank.
  pdfplumber/issue-203-decimalize.pdf:
    - unreadable: It is a scan with no text layer.
  pdfplumber/malformed-from-issue-932.pdf:
    - unreadable: It is a scan whose text layer holds only the three numbers of a date.
  pdfplumber/ag-energy-round-up-2017-02-24.pdf:
    - row: Nebraska | 1.38 - 1.40 | 1.36 - 1.43 | 1.27 - 1.35
    - row: Wisconsin | unq | unq | 1.27 - 1.34
    - row: Cornstalks | 41.25 | 39.38 | 52.00
    - row: Indiana/Ohio | 30.92 - 31.17 | 32.89 - 33.39 | 30.36 - 31.11
    - row: NYMEX Crude Oil ($/barrel) | 54.45 | 53.36 | 30.77
  pdfplumber/background-checks.pdf: &checks
    - phrase: NICS Firearm Background Checks
    - row: Alabama | 18,870 | 23,022 | 22,650 | 859 | 1,178 | 0 | 14 | 15 | 0 | 2,179 | 2,307 | 11 | … | 71,137
    - row: Alaska | 209 | 3,062 | 3,209 | 191 | 184 | … | 7,095
    - row: District of Columbia | 8 | 54 | 2 | 0 | … | 64
    - row: Texas | 21,550 | 56,941 | 51,670 | 2,532 | 3,048 | … | 146,982
    - row: Totals | 804,006 | 671,330 | 636,903 | 26,597 | 23,015 | 1,281 | … | 2,236,457
    - {column: "Michigan | … | 1,025", under: Admin, not: Multiple}
    - {column: Washington | … | 444 | 340, under: Private Sale, not: Rentals}
    - {column: "Kentucky | … | 295,891", under: Totals, not: Other}
  pdfplumber/nics-background-checks-2015-11.pdf: *checks
  pdfplumber/nics-background-checks-2015-11-rotated.pdf: *checks
  pdfplumber/ca-warn-report.pdf: &layoffs # Pages 2 and 16.
    - row: 07/17/2015 | 09/18/2015 | 07/21/2015 | Boeing Company | Huntington Beach | 65 | Layoff Unknown
    - row: 07/20/2015 | 12/31/2017 | 07/22/2015 | Toyota Motor North America | Torrance | 3000 | Closure Permanent
    - row: Buca Restaurants 2, Inc.(CANCELLED) | Santa Monica | 61
    - row: Hilton San Francisco Union Square | San Francisco | 78
    - row: December 2015 | 69 | 8,729 | 21 | 2 | 7 | 35 | 2 | 2
    - row: Total | 632 | 53,454 | 295 | 11 | 90 | 212 | 12 | 12
  pdfplumber/WARN-Report-for-7-1-2015-to-03-25-2016.pdf: *layoffs
  pdfplumber/san-jose-pd-firearm-sample.pdf:
    - phrase: "NUMBER OF RECORDS RETURNED: 983"
    - row: SHOTGUN | … | DOUBLE BARREL | … | STEVEN/J STVNS ARMS | … | 311 SERIES H | 12GA | FOUND
    - row: CARL WALTHER | … | PPK | 7.65 | FOUND
    - row: SZH77919 | … | SJ3360-1 | … | 2012-122670386
    - {column: SEARS ROEBUCK & CO. | … | 5 | 22, under: CALIBRE, not: MODEL}
  pdfplumber/150109DSP-Milw-505-90D.pdf: # Page 1.
    - phrase: "Case Tracking Number: 150109-DSP-Milw-505"
    - phrase: "Agency: Bureau of Milwaukee Child Welfare"
    - phrase: "Special Needs: None known"
    - phrase: "Date of Incident: 01/09/2015"
    - phrase: The Initial Assessment completed by
  pdfplumber/issue-13-151201DSP-Fond-581-90D.pdf: # Page 1.
    - phrase: "Case Tracking Number: 151201-DSP-FOND-581"
    - phrase: "Agency: Fond du Lac County"
    - phrase: "Age: 3 Years"
    - phrase: "Date of Incident: 12/01/2015"
    - phrase: No criminal charges have been filed
  pdfplumber/2023-06-20-PV.pdf: # Page 1.
    - phrase: COMITÉ DE DÉMOLITION
    - phrase: Résolution DM-2023-001
    - phrase: de plus de 1 200 000$
    - phrase: l'ajout de 43 logements
  pdfplumber/annotations.pdf:
    - phrase: Dummy PDF file
  pdfplumber/chelsea_pdta.pdf: # Pages 5 and 60.
    - phrase: le transport actif est devenu une
    - phrase: partie de la route 105
    - row: Pour le loisir ou le sport | 127 | 93 | 17 | 7 | 1
    - row: Pour faire l'épicerie | 1 | 19 | 62 | 153 | 4
    - row: ou au travail | 6 | 20 | 46 | 124 | 41
    - {column: 33 | 40 | 21 | 81, under: Quelques fois par mois, not: Jamais}
  pdfplumber/cupertino_usd_4-6-16.pdf:
    - phrase: April 6, 2016
    - phrase: 1309 S. Mary Avenue
    - phrase: during Public Comments on any agenda
    - phrase: total time to 30 minutes
    - row: Unrepresented Employee | Superintendent Wendy Gudalewicz
  pdfplumber/extra-attrs-example.pdf:
    - phrase: BlackRedArial
  pdfplumber/federal-register-2020-17221.pdf: # Pages 2 and 6.
    - phrase: in Jakarta, Indonesia, resulting in 189 fatalities
    - phrase: Ethiopia, resulting in 157 fatalities
    - phrase: "four design changes: (1) Installing"
    - phrase: per operator to be $7,650
    - phrase: this AD action by September 21, 2020
    - row: Stabilizer wiring change | Up to 79 work-hours | … | Up to $3,790 | Up to $10,505 | Up to $766,865
    - row: AOA sensor system test | 40 work-hours | … | $0 | $3,400 | $248,200
    - wrapped: Up to 79 work-hours × $85 per hour = / Up to $6,715
  pdfplumber/figure_structure.pdf: &figure
    - phrase: Test of figures
    - phrase: "Figure 1: Chart"
    - phrase: 2 colonne
    - phrase: 4 ligne
  pdfplumber/mcid_example.pdf: *figure
  pdfplumber/hello_structure.pdf:
    - phrase: Hello World
    - phrase: Goodbye Cruel World
    - phrase: I'll be back shortly!
  pdfplumber/image_structure.pdf:
    - phrase: an image with some attributes
  pdfplumber/issue-1054-example.pdf:
    - phrase: Bundesministerium des Innern
    - phrase: Alt-Moabit 101 D, 10559 Berlin
    - phrase: poststelle@bmi.bund400.de
  pdfplumber/issue-140-example.pdf:
    - row: 0085648100305 | CENTRAL KMA | LILYS 40% SLTD ALMND CHOC | 637 | $ 0.61 | $ 388.57 | 0.0000
    - row: 0085648100300 | CENTRAL KMA | LILYS 55% DARK CHOC BAR | 415 | $ 0.61 | $ 253.15
    - {column: "0085648100380", under: UPC code, not: Line no}
    - {column: CRMLZD SLTD | 688 | $ 0.61 | $ 419.68, under: Accrued Amount, not: Bill Amount}
    - phrase: Approval history
  pdfplumber/issue-192-example.pdf:
    - phrase: Aabababa ab Aaaaaamaaba
    - row: 33 | 00 | 08 | 2 | 79 | 85 | 74
    - row: +6 | +2 | +9 | +2 | +1 | +2 | +8 | +6 | +5 | +6 | ±6 | ±57
    - {column: 2AA | … | A | A | A, under: "74", not: "85"}
  pdfplumber/issue-316-example.pdf: # Page 11.
    - row: Feeling tired and grouchy | 81/76 | 90/65 | 101/62
    - row: Missed family events | 36/38 | 24/20 | 51/28
    - row: Change in % | -5.4% | -14.2% | -35.3%
    - phrase: level of expressed conflict on FWC
    - phrase: -54.6 per cent at Site B
  pdfplumber/issue-33-lorem-ipsum.pdf: # Page 1.
    - row: Tempora co | Neque labo | Aliquam qu | Quaerat ip | Quisquam t | Sit dolore | Quaerat do
    - row: Velit adip | Sit modi a | Etincidunt | Aliquam ip | Eius dolor | Velit numq | Numquam qu
    - row: Modi amet | Ipsum porr | Non numqua | Eius labor | Aliquam ip | Labore lab | Amet aliqu
    - phrase: Magnam quiquia neque consectetur amet
  pdfplumber/issue-336-example.pdf:
    - row: 六 | 2.1333 | 45000≤Q<60000
    - row: 80000≤Q<100000 | 0.92 | 1.02 | 1.11 | 1.19 | 1.26
    - row: 25000≤Q<40000 | 0.81 | 0.92 | 1.00 | 1.08 | 1.16
    - {column: 四 | 0.6667, under: 用地指标基准值, not: 车道数}
    - {column: 1.7333 | 0.8667 | 0.5333, under: 桥隧监控通信站, not: 路段监控通信站}
    - phrase: 不宜超过 3.4 公顷/处
  pdfplumber/issue-461-example.pdf:
    - row: 白细胞计数(WBC) | 仪器法 | ↓ | 3.9 | E+9/L | [4.0-10.0]
    - row: 血红蛋白(HGB) | 仪器法 | 159 | g/L | [130-175]
    - {column: (PLT) | 仪器法 | 149, under: 结果, not: 提示}
    - {column: (MPV) | 仪器法 | ↑, under: 提示, not: 结果}
    - phrase: "采样时间: 2021-06-04 09:00"
  pdfplumber/issue-463-example.pdf: # Page 1.
    - phrase: in the sun and singing
    - phrase: 彼らの店に食べ物を運ぶ
    - phrase: estábamos trabajando para recolectar
  pdfplumber/issue-466-example.pdf:
    - row: T0-20-last | T0-21-last | T0-22-last
    - row: T1-00 | T1-01 | T1-02
    - row: T1-10 | T1-11 | T1-12
    - row: T2-10 | T2-11 | T2-12
    - row: T3-10 | T3-11 | T3-12
    - row: T3-20-last | T3-21-last | T3-22-last
  pdfplumber/issue-53-example.pdf: # Pages 1 and 5.
    - row: FY2014 | 7,793,704 | 100.9 | 36,109,588 | 102.0 | 47,696,816 | 103.2 | 75.7
    - row: May-2015 | 686,908 | 110.9 | 3,201,403 | 110.0 | 4,118,309 | 103.8 | 77.7
    - row: FY15 2nd Q TTL | 2,085,923 | 101.7 | 9,951,390 | 103.8 | 12,231,767 | 99.8 | 81.4
    - row: Due to aircraft scheduling | 1,199 | 96 | 1,295
    - row: TTL Flight Number | 2,172 | 1,285 | 3,916 | 689 | 26,453 | 4348 | 30,801
    - {column: TTL Delayed Flights | 152 | 305, under: JAC, not: RAC}
  pdfplumber/issue-598-example.pdf:
    - phrase: What is Earth Science?
    - phrase: steps of the scientific method
    - phrase: about spaceships going to distant
    - phrase: favorite science fiction movie
  pdfplumber/issue-67-example.pdf: # Pages 4 and 10.
    - row: 境外法人 | 29.43% | 257,055,899
    - row: 杨琴秀 | 境内自然人 | 3.20% | 27,955,752
    - row: 固定资产 | 34,456,606.27 | 35,705,865.32
    - row: 资产总计 | 298,608,889.04 | 306,236,911.04
    - {column: "9.33% | 81,494,850 | 质押", under: 股份状态, not: 的股份数量}
    - {column: "0.41% | 3,550,000 | 3,550,000", under: 的股份数量, not: 股份状态}
    - wrapped: 深圳中达软件开 / 发公司
  pdfplumber/issue-71-duplicate-chars-2.pdf: # Page 2.
    - row: Artériel | 7,38 - 7,42 | 37 - 43 | 36 - 44 | 22 - 26
    - row: Veineux | 7,32 - 7,38 | 42 - 48 | 42 - 50 | 23 - 27
    - phrase: pH sanguin < 7,38
    - phrase: par la compensation, le pH
    - phrase: Interprétation de la gazométrie
    - notation: "Acidose respiratoire has arrows down, up, up"
      matches: 'Acidose respiratoire\W*[↓⬇⇓⭣🠋🡇🡓🡫]\W*[↑⬆⇑⭡🠉🡅🡑🡩]\W*[↑⬆⇑⭡🠉🡅🡑🡩]'
  pdfplumber/issue-71-duplicate-chars.pdf: # Page 1.
    - phrase: 项目描述:该项目为国家重点研发计划
    - phrase: 开挖进尺提高92%
    - phrase: 2018.05 - 2020.05
    - phrase: 北京师范大学珠海分校 计算机科学与技术
  pdfplumber/issue-842-example.pdf:
    - phrase: 安徽安利合成革股份有限公司
    - phrase: ANHUI ANLI ARTIFICIAL LEATHER
    - phrase: 股票代码:300218
    - phrase: 2012年3月27日
  pdfplumber/issue-848.pdf: # Pages 1 and 4. The eight pages hold one text, turned and mirrored.
    - phrase: to be far from ideal
    - phrase: officer Alex Murphy (Peter Weller)
    - {phrase: crime boss Clarence Boddicker, times: 8}
  pdfplumber/issue-90-example.pdf:
    - row: Jonathan GUERREIRO | RUS | 4 | 49.88 | 24.28 | 26.60 | -1.00
    - row: STw3 | 5.00 | -0.50 | -1 | -1 | -1 | -2 | -1 | -1 | -1 | -1 | 0 | 4.50
    - row: Skating Skills | 0.80 | 6.25 | 6.75 | 7.25 | 6.50 | 6.25 | 7.00 | 6.50 | 7.25 | 7.50 | 6.79
    - row: Lloyd JONES | FRA | 6 | 48.35 | 20.99 | 27.36 | 0.00
    - {column: NtMiSt1 | 3.50 | -0.79, under: GOE, not: Base}
    - {column: 21.50 | 20.99, under: Scores, not: Ref}
  pdfplumber/issue-912.pdf: # Pages 1 and 2.
    - row: 25-Jun-16 | 50 | BP | R | … | RETURNED TO PARTY | 132696 | 0 | 1074935
    - row: 13-May-16 | 38 | … | 26406576 | … | 1207631
    - row: 17-Aug-15 | 4 | JV | R | BEING EXCHANGE RATE DIFF | 0 | 979400 | 25253600
    - {column: Opening Balance | 27614207, under: Cr.Amt, not: Dr.Amt}
    - {column: Opening Balance | 24274200, under: Cr.Amt, not: Dr.Amt}
  pdfplumber/issue-982-example.pdf: # Pages 1 and 6.
    - phrase: Creativity in Machine Learning
    - phrase: can be modified to produce creative
    - phrase: adjust internal parameters to fit
    - phrase: problems with software is to program
    - phrase: The 5 input nodes are red
    - phrase: I should not sleep.
  pdfplumber/issue-987-test.pdf:
    - phrase: Big Te
    - phrase: Small Text
  pdfplumber/la-precinct-bulletin-2014-p1.pdf:
    - phrase: 327 BALLOTS CAST
    - row: NEEL KASHKARI | REP | 247
    - row: EDMUND G BROWN | DEM | 69
    - row: JIM MCDONNELL | 219
    - row: MUKUND SHAH | 159
    - wrapped: STATE MEASURE 46 / YES 91
    - wrapped: COUNTY MEASURE P / YES 102
  pdfplumber/line-char-render-example.pdf:
    - phrase: first line second line third line
  pdfplumber/pdf_structure.pdf:
    - phrase: Titre du document
    - phrase: ut labore et dolore magna
    - phrase: Énumération imbriquée
    - row: Chose 1 | Truc 1
    - row: Chose 2 | Truc 2
  pdfplumber/pdffill-demo.pdf: # Page 1.
    - phrase: "PDFill: PDF Drawing"
    - phrase: create a blank PDF
    - phrase: "Page 5: Tool for Circle, Ellipse"
  pdfplumber/pr-136-example.pdf: # Page 2. It is a scan, and these are facts that its faulty text layer has right.
    - row: 平安杭州湖墅支行 | … | 2015-09-21 | 2016-03-21
    - row: 2015-07-09 | 2016-01-09
    - phrase: 共计建筑面积 3,805.07 平米
    - phrase: 设定抵押向菲达环保公司提供反担保
  pdfplumber/pr-138-example.pdf: # Page 1.
    - phrase: Effective as at 9 April 2019
    - row: Standard Variable Rate | 5.37% | 5.51% | 4.87% | 5.27% | … | 5.92% | 5.73% | 5.42% | 5.46%
    - row: 2 Year Fixed Rate | 3.94% | 5.25% | 3.79% | 5.07% | … | 4.44% | 5.34% | 4.29% | 5.15%
    - row: 3.84% | 4.29% | … | 4.46% | 4.55%
    - row: Viridian Line of Credit | Residential Equity Rate | 6.53% | 6.03%
    - wrapped: Extra Home Loan (2 Year / Introductory Rate)
    - phrase: annual package fee of $395
  pdfplumber/pr-88-example.pdf:
    - phrase: Media Forensics (MediFor)
    - phrase: DARPA-BAA-15-58
    - phrase: Arlington, VA 22203-2114
  pdfplumber/scotus-transcript-p1.pdf:
    - phrase: IN THE SUPREME COURT OF THE UNITED STATES
    - phrase: No. 07-1315
    - phrase: Tuesday, January 13, 2009
    - phrase: STEVEN E. MERCER, ESQ., Deputy
  pdfplumber/senate-expenditures.pdf:
    - row: BAIN, J MATTHEW | DISTRICT DIRECTOR | 37,499.96
    - row: BOLLINGER, ERIN S | INTERN FROM SEP. 18 | 446.87
    - row: DHAW20190002 | 05/24/2019 | CITIBANK - TRAVEL CBA CARD | 03/10/2019 | 05/15/2019 | … | 907.96
    - row: DHAW20190045 | 07/10/2019 | CITIBANK - SENATOR IBA CARD | 06/29/2019 | 07/07/2019 | … | 1,112.00
    - {column: "KISHI, DANIEL M | … | 11,188.87", under: AMOUNT ($), not: DESCRIPTION}
    - {column: DHAW20190026 | … | 04/16/2019, under: START, not: END}
    - wrapped: "HAWLEY AS FOLLOWS: 6/29 WASHINGTON DC TO SPRINGFIELD; 7/7 / SPRINGFIELD TO WASHINGTON DC"
  pdfplumber/table-curves-example.pdf:
    - row: Thrombocytopenia | Uncommon | Uncommon | Common
    - row: Haemoptysis | Rare | Uncommon | Uncommon
    - row: Retroperitoneal haemorrhage | Not known | Rare | Not known
    - row: Eye haemorrhage (including | … | Rare | Common | Uncommon
    - wrapped: Rectal haemorrhage, gingival / bleeding
    - {column: Brain haemorrhage | Not known | Uncommon | Rare, under: PE (VTEt), not: NVAF}
  pdfplumber/test-punkt.pdf:
    - phrase: dell-research-harvard.github.io/HJDataset
  pdfplumber/word365_structure.pdf:
    - phrase: Lorem ipsum dolor sit amet
    - phrase: Liste numérotée
    - row: Ligne 1 | Alouette | Farfadet
    - row: Linge 2 | Belette | Bibitte

# These files have only the checks that sheets.py and office.py derive.
unlabelled:
  calamine: [
    any_sheets.ods, any_sheets.xls, any_sheets.xlsb, any_sheets.xlsx, biff5-rich-text-string.xls, biff5_write.xls,
    capitalized_wbook_stream.xls, column_row_ranges.xlsx, covered.ods, date.ods, date.xls, date.xlsb, date.xlsx,
    date_1904.xls, date_1904.xlsb, date_1904.xlsx, date_iso.xlsx, date_quoted_format.xlsx, empty-string.xls,
    empty_s_attribute.xlsx, empty_shared_string.xlsx, empty_shared_string_value.xlsx, empty_sheet.xlsx,
    encoded_entities.xlsx, errors.xlsx, formula-date-format.xls, formula.issue.xlsx,
    gh548_incorrect_sst_unique_count.xls, has_x000D_.xlsx, has_x000D_inline.xlsx, header-row.xlsx, hyperlinks.xlsx,
    inlineStr_cdata.xlsx, inlineStr_with_value.xlsx, inventory-table.xlsx, issue127.ods, issue127.xls, issue127.xlsb,
    issue127.xlsx, issue219.xls, issue221.xlsm, issue252.xlsx, issue281.xlsm, issue3.xlsm, issue343.xls,
    issue438.xlsx, issue444.xls, issue446.xlsx, issue644.xlsx, issue9.xlsx, issue_174.xlsx, issue_182.xlsb,
    issue_186.xlsb, issue_261.xlsx, issue_261_fixed_by_excel.xlsx, issue_271.xls, issue_385.xls, issue_391.xlsx,
    issue_419.xlsb, issue_419.xlsx, issue_530.xlsx, issue_553.xlsx, issue_565_multi_axis_shared.xlsx,
    issue_567_absolute_shared.xlsx, issue_643_biff5_formula.xls, issue_644.xlsx,
    issue_646_unsupported_formula_function.xls, issue_666_lost_sheets.xlsb, issues.ods, issues.xls, issues.xlsb,
    issues.xlsx, malformed_format.xls, merge_cells.xls, merge_cells.xlsx, merged_cells.ods, merged_range.xls,
    merged_range.xlsx, minimal_package.xlsx, misc_biff5_parsing.xls, multi-empty.ods, no-header.xlsx,
    non_monotonic_si.xlsx, nonstandard-xml-ns-prefix.xlsx, number_rows_repeated.ods, optional_records.xls,
    picture.ods, picture.xls, picture.xlsb, picture.xlsx, picture_richdata.xlsx, pictures_in_cell_and_over_cell.xlsx,
    pivots.xlsx, ptgexp-truncated-operand.xls, readings.xlsx, richtext-after-plain.xlsx, richtext-namespaced.xlsx,
    richtext_issue.ods, rph.xlsx, shared_formula_bench.xlsx, shared_formula_reversed.xlsx, shared_formula_simple.xlsx,
    sheet_name_parsing.xls, single-empty.ods, special_cells.ods, sst_continue.xls, strict_iso_paths.xlsx,
    string-ref.xlsx, table-multiple.xlsx, table_with_absolute_paths.xlsx, table_with_insertrow_attribute.xlsx,
    temperature-fallible.xlsx, temperature-in-middle.xlsx, temperature-table.xlsx, temperature.xlsx, vba.xlsm,
    whitespace_trim.xlsx, with-annotation.ods, xls_cross_sheet_chart.xls, xls_formula.xls,
    xls_formula_columns_beyond_z.xls, xls_ref_String.xls, xls_wrong_decimals.xls
  ]
  mammoth: [
    comments.docx, embedded-style-map.docx, empty.docx, endnotes.docx, external-picture.docx, footnote-hyperlink.docx,
    footnotes.docx, simple-list.docx, single-paragraph.docx, strict-format.docx, tables.docx, text-box.docx,
    tiny-picture-target-base-relative.docx, tiny-picture.docx, underline.docx, utf8-bom.docx
  ]
  markitdown: [
    rlink.docx, test.docx, test.pptx, test.xls, test.xlsx, test_with_comment.docx
  ]
  pptx: [
    act-props.pptm, cht-axis-props.pptx, cht-category-access.pptx, cht-chart-props.pptx, cht-chart-type.pptx,
    cht-charts.pptx, cht-datalabels.pptx, cht-gridlines-props.pptx, cht-legend-props.pptx, cht-legend.pptx,
    cht-marker-props.pptx, cht-plot-props.pptx, cht-point-access.pptx, cht-point-props.pptx, cht-replace-data.pptx,
    cht-series.pptx, cht-ticklabels-props.pptx, dml-effect.pptx, dml-fill.pptx, dml-line.pptx, ext-rels.pptx,
    font-color.pptx, lyt-shapes.pptx, minimal.pptx, mst-placeholders.pptx, mst-shapes.pptx, mst-slide-layouts.pptx,
    ph-inherit-props.pptx, ph-populated-placeholders.pptx, ph-unpopulated-placeholders.pptx, prs-add-slide.pptx,
    prs-notes.pptx, prs-properties.pptx, prs-slide-masters.pptx, shp-access-chart.pptx, shp-access-ole-object.pptx,
    shp-autoshape-adjustments.pptx, shp-autoshape-props.pptx, shp-common-props.pptx, shp-connector-props.pptx,
    shp-embedded-docx.docx, shp-embedded-pptx.pptx, shp-embedded-xlsx.xlsx, shp-freeform.pptx, shp-groupshape.pptx,
    shp-movie-props.pptx, shp-picture.pptx, shp-pos-and-size.pptx, shp-shapes.pptx, sld-background.pptx,
    sld-blank.pptx, sld-notes.pptx, sld-slide.pptx, sld-slides.pptx, tbl-cell.pptx, test-image-jpg-mime.pptx,
    test.pptx, txt-fit-text.pptx, txt-font-props.pptx, txt-font-typeface.pptx, txt-paragraph-spacing.pptx,
    txt-text-frame.pptx, txt-text.pptx
  ]
